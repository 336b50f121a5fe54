// Runs the grammar through the tokenizer that VS Code uses.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { before, test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const read = (file) => fs.readFileSync(path.join(__dirname, file), "utf8");
let grammar;

before(async () => {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")).buffer);
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => JSON.parse(read("../dau.tmLanguage.json")),
  });
  grammar = await registry.loadGrammar("source.dau");
});

/** The pieces of the text whose innermost scope starts with `scope`. */
function marked(text, scope) {
  let stack = textmate.INITIAL;
  return text.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.filter((t) => t.scopes.at(-1).startsWith(scope)).map((t) => line.slice(t.startIndex, t.endIndex).trim());
  });
}

const cases = [
  ["final -[a]-> state", "keyword.other", []],
  ["final docked, state", "keyword.other", ["final"]],
  ["final when x == 1", "keyword.other", ["final when"]],
  ["A -[F, X]-> G : 2", "keyword.control", []],
  ['a -[go, "turn left"]-> b', "entity.name.function.action", ["go", '"turn left"']],
  ["s1 -[a2]-> s3 : 1e-3 * w2 @ .5", "constant.numeric", ["1e-3", ".5"]],
  ["var x : 0..20 = 3", "constant.numeric", ["0", "20", "3"]],
  ['state "a # b" {"say ""hi"""} // c', "string", ['"a # b"', '"say ""hi"""']],
  ['state "a # b" # c "d', "comment", ['# c "d']],
  ["require at at A, at: at", "keyword", ["require", "at"]],
  ["query F everywhere: AG (Fail -> AGV U Fé)", "keyword.control", ["AG", "U"]],
  ["query q: ○[r cstit: P[r sstit: P[0] > O] given X a]", "keyword.control", ["○", "cstit", "P", "sstit", "given", "X"]],
  ["require r: (a &\n  final &\n  G b)\nfinal c", "keyword.other", ["require", "final"]],
  ["require r: (a &\n  G b)\nG -[a]-> b", "keyword.control", ["G"]],
  ["require r: O[a cstit: (b\nstate F {G}\nagent A", "keyword.other", ["require", "state", "agent"]],
  ['a -[b\nstate "c\nagent A', "keyword.other", ["state", "agent"]],
  ["require 安全: true", "entity.name.function", ["安全"]],
];
for (const [text, scope, wanted] of cases) {
  test(`${scope} in ${JSON.stringify(text)}`, () => assert.deepEqual(marked(text, scope), wanted));
}

test("every statement of the parser's grammar is known", () => {
  const text = read("../../../tests/fmt/every_statement.dau");
  const found = new Set(marked(text, "keyword.other.statement"));
  const lark = read("../../../grammars/dau.lark").split("// Specs")[0];
  const words = [...lark.matchAll(/^\w+: +"([a-z]+)" [^|]/gm)].map((match) => match[1]);
  assert.ok(words.length > 20);
  assert.deepEqual([...words, "require", "query"].filter((word) => !found.has(word)), []);
});
