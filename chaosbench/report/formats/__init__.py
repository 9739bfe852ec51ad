"""Results for other programs: CI, code hosts, chat services and spreadsheets."""
