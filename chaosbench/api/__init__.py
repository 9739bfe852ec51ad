"""One folder or file for each job, with its run, its result type and its words."""
