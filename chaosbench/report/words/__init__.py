"""Sentences and tables in English and Chinese, which the terminal, the plots and the page share."""
