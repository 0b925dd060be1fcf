"""What an edit changed in a query, as the least difference between two syntax trees."""
