-- Needs Neovim 0.11. To run a dautool that is not on PATH: vim.lsp.config("dautool", { cmd = { "/path/to/dautool", "lsp" } })
vim.filetype.add({ extension = { dau = "dau" } })
vim.lsp.enable("dautool")
