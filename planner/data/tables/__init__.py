"""Fills a database from CSV and Parquet files, and gives each column its declared type."""
