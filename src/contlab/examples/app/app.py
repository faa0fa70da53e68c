"""Sends a customer's message to a team, by the words in it. It has a bug for you to find."""

WORDS = {
    "billing": ["charge", "invoice", "payment", "price", "receipt", "discount"],
    "delivery": ["parcel", "deliver", "tracking", "courier", "shipping", "arrive"],
    "returns": ["return", "refund", "exchange", "broken", "wrong size", "faulty"],
    "account": ["password", "log in", "account", "email address", "newsletter", "username"],
}


def route(message):
    hits = {team: sum(word in message for word in words) for team, words in WORDS.items()}
    return max(hits, key=hits.get)
