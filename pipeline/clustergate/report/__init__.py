"""Views of a result: terminal, Markdown, JSON, HTML, JUnit and Parquet."""
