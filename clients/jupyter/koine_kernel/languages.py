"""What Jupyter must be told of each language before any daemon has answered."""

LANGUAGE_INFO: dict[str, dict[str, object]] = {
    "python": {"name": "python", "mimetype": "text/x-python", "file_extension": ".py", "pygments_lexer": "python3"},
    "js": {"name": "javascript", "mimetype": "text/javascript", "file_extension": ".js"},
    "ruby": {"name": "ruby", "mimetype": "text/x-ruby", "file_extension": ".rb"},
    "php": {"name": "php", "mimetype": "text/x-php", "file_extension": ".php"},
}

_ALIASES = {"py": "python", "python3": "python", "javascript": "js", "node": "js", "rb": "ruby"}


def language_named(word: str) -> str:
    return _ALIASES.get(word.lower(), word.lower())
