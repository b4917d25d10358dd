"""A toy support bot that labels a customer's message. Put your own system in its place."""

KEYWORDS = {
    "refund": ("refund", "reembolso"),
    "shipping": ("parcel", "paquete"),
    "account": ("password", "clave"),
}


def answer(message: str) -> dict[str, str]:
    """Take a case's `input` and return its output. An `async def` works too."""
    for label, words in KEYWORDS.items():
        if any(word in message.lower() for word in words):
            return {"label": label}
    return {"label": "unknown"}


def answer_fixed(message: str) -> dict[str, str]:
    """The candidate: it first repairs garbled text, in which digits stand for vowels."""
    return answer(message.translate(str.maketrans("4310", "aeio")))
