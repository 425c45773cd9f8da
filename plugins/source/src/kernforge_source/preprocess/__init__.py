"""Text to text: comments, directives and macros. Line numbers stay those of the file."""
