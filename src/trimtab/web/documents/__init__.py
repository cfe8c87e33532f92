"""What the browser is told, as plain data. Each field is picked by name, so annotations and specs stay behind."""
