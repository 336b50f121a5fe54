-- The server needs Neovim 0.11; older versions get the highlighting.
-- To run a dautool that is not on PATH: vim.lsp.config("dautool", { cmd = { "/path/to/dautool", "lsp" } })
vim.filetype.add({ extension = { dau = "dau" } })
if vim.fn.has("nvim-0.11") == 1 then
  vim.lsp.enable("dautool")
end
