"""The games' rules, protocols and features. Arrays in, arrays out."""
