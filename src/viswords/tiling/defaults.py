"""The defaults that the command and its Python twin share. They load without NumPy."""

SIZE = 64
PURITY = 0.6
MOST_PER_CLASS = 1000
TABLE_NAME = "tiles.csv"
