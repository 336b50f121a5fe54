const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

async function start() {
  const command = vscode.workspace.getConfiguration("dautool").get("command");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "dau" }));
  client = new LanguageClient("dautool", "dautool", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(
      `Could not start "${command} lsp". Install dautool with the extra "lsp", and set dautool.command to its path.`,
    );
  }
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

async function restart() {
  await deactivate();
  await start();
}

async function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("dautool.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("dautool") && restart()),
  );
  await start();
}

module.exports = { activate, deactivate };
