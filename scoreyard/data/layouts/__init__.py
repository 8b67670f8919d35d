"""Turns rows into items: column roles, conversations, tools and multiple-choice options.

May import `sources`."""
