return { cmd = { "dautool", "lsp" }, filetypes = { "dau" } }
