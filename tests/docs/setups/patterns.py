from tests.docs.setups._evaluations import says


def set_up(reader):
    reader.server.respond = lambda call: '{"causes": ["Written in capitals"], "cause": 1}'


def check(reader):
    says(reader, "contlab failures latest", "channel=sms")
    says(reader, "contlab failures latest --explain-with", "Written in capitals")
