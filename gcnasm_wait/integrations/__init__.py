"""Ways of plugging into other tools. Each module loads its tool only when it is used."""
