"""Seabed Security, from the CodinGame Fall Challenge 2023, by the rules of its top league."""
