"""A second version, which saves time by reading only a message's first sentence."""

import app


def route(message):
    return app.route(message.split(".")[0])
