"""Races through LDS: the bytes of each access, the phases between barriers, and what must order them."""
