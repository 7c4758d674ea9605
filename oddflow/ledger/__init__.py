"""The record. All SQL is in this package."""
