"""What the writer of our own exports and their reader must agree on."""

VERSION = 1
SENT = ("sent_messages", "sent_tools")
USED = ("latency", "input_tokens", "output_tokens", "cost")
JUDGE_KEY = {"judge": {"api_key_env"}}
"""Where a plan names the variable with its judge's key, which is neither written nor read."""
FORMULA = r"[\t\r\n]|[\s\x00]*[=+\-@＝＋－＠]"
"""A spreadsheet runs a cell that starts so, unless an apostrophe comes first."""
