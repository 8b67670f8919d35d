"""Locates a dataset's files: on disk, in object storage, at a URL or on the Hugging Face hub.

May import `formats`, only to learn which suffixes are data files."""
