"""Mock tools and scripted agents for the bundled scenarios."""
