"""What a reviewer needs to know about changed tests, from lint, routes and expectations. The tests are data."""
