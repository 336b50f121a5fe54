- id: dautool-fmt
  name: dautool fmt
  description: Put .dau files in the standard layout.
  entry: dautool fmt
  language: python
  files: \.dau$
- id: dautool-check
  name: dautool check
  description: Check the requirements of the changed .dau files.
  entry: dautool check --summary
  language: python
  files: \.dau$
