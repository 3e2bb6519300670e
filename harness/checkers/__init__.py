"""The checkers of the course's exercises, a module for each chapter."""
