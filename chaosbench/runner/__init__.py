"""What the jobs that run episodes share: preparing, running, guarding the cost, and publishing."""
