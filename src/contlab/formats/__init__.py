"""Reading and writing file formats that several packages share: tables, YAML and JSON."""
