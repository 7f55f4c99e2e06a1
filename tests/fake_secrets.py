"""Synthetic secrets, each put together here so that none stands whole in the source."""

from typing import NamedTuple


def body(length, alphabet="aB3dE6gH9k"):
    return (alphabet * length)[:length]


class Fake(NamedTuple):
    rule: str
    value: str
    before: str = ""
    after: str = ""

    @property
    def text(self):
        return self.before + self.value + self.after

    @property
    def redacted(self):
        return f"{self.before}[REDACTED:{self.rule}]{self.after}"


def pem(kind):
    return "-----" + kind + " RSA PRIVATE" + " KEY-----"


TOKEN = "ghp" + "_" + body(36)
KEY_BODY = [body(64), body(64, "Zy8+Xw7/"), "Qq4r=="]
UPPER = "QW3RT5YU7P"
HEX = "0a1b2c9f7e"
AWS_SECRET = body(40, "aB3/dE6+")

FAKES = [
    *(Fake("github-token", f"gh{kind}" + "_" + body(36)) for kind in "pour"),
    Fake("github-token", "ghs" + "_" + body(10) + "." + body(40)),
    Fake("github-token", "github" + "_pat_" + body(22) + "_" + body(59)),
    Fake("aws-access-key", "AK" + "IA" + body(16, UPPER)),
    Fake("aws-access-key", "AS" + "IA" + body(16, UPPER)),
    Fake("aws-secret-key", body(40, "aB3/dE6+"), "AWS_SECRET" + "_ACCESS_KEY="),
    Fake("aws-secret-key", body(40), '"Secret' + 'AccessKey": "', '"'),
    Fake("openai-key", "sk" + "-proj-" + body(60, "aB3_dE6-x")),
    Fake("openai-key", "sk" + "-" + body(20) + "T3Blb" + "kFJ" + body(20)),
    Fake("anthropic-key", "sk" + "-ant-api03-" + body(90)),
    Fake("openrouter-key", "sk" + "-or-v1-" + body(64, "0a1b2c")),
    Fake("google-api-key", "AI" + "za" + body(35)),
    Fake("huggingface-token", "hf" + "_" + body(34)),
    Fake("npm-token", "npm" + "_" + body(36)),
    Fake("pypi-token", "pypi" + "-AgE" + body(70)),
    Fake("gitlab-token", "glpat" + "-" + body(20)),
    *(Fake("slack-token", kind + "-1234567890-" + body(24)) for kind in ("xoxb", "xoxp", "xapp")),
    *(Fake("stripe-key", kind + "_live_" + body(24)) for kind in ("sk", "rk")),
    Fake("jwt", "ey" + "JhbGciOiJIUzI1NiJ9." + "ey" + "J" + body(30) + "." + body(43)),
    Fake("private-key", "\n".join([pem("BEGIN"), *KEY_BODY, pem("END")])),
    Fake("private-key", "\nE   ".join([pem("BEGIN"), *KEY_BODY, pem("END")])),
    Fake("private-key", "\n".join([pem("BEGIN"), *KEY_BODY[:2]])),
    Fake("signing-key", "PRIVATE" + "+KEY+example.org/log+0a1b2c3d+" + body(44)),
    Fake("url-password", "hunter" + "2é", "postgres:" + "//app:", "@db.example.org/x"),
    Fake("url-password", "p@ss" + "w0rd", "redis:" + "//:", "@localhost:6379"),
    Fake("authorization", body(24), "Author" + "ization: Bearer "),
    Fake("authorization", "dXNlcjpw" + "YXNz", "{'author" + "ization': 'Basic ", "'}"),
    Fake("authorization", body(32), "HTTP_AUTHOR" + "IZATION="),
    Fake("authorization", body(24), "[('Author" + "ization', 'Bearer ", "')]"),
    Fake("authorization", body(24), "(b'author" + "ization', b'Token ", "')"),
    Fake("authorization", body(24), '{"name": "Author' + 'ization",\n  "value": "Basic ', '"}'),
    Fake("bearer-token", body(24), "LocalProtocolError: Illegal header value b'Bea" + "rer ", "\\n'"),
    Fake("aws-secret-key", AWS_SECRET, "aws configure set aws_secret" + "_access_key "),
    Fake("aws-secret-key", AWS_SECRET, "deploy --secret" + "-access-key '", "'"),
    Fake("aws-secret-key", AWS_SECRET, "<Secret" + "AccessKey>", "</SecretAccessKey>"),
    Fake("aws-secret-key", AWS_SECRET, "- name: AWS_SECRET" + "_ACCESS_KEY\n      value: "),
    Fake("aws-session-token", AWS_SECRET * 3 + "==", "export AWS_SESSION" + "_TOKEN="),
    Fake("aws-session-token", AWS_SECRET * 3, "aws configure set aws_session" + "_token "),
    Fake("aws-session-token", AWS_SECRET * 3, "<Session" + "Token>", "</SessionToken>"),
    Fake("aws-session-token", body(60) + "%2B", "?X-Amz-Security" + "-Token=", "&X-Amz-Expires=60"),
    Fake("url-token", body(40, HEX), "https:" + "//", "@github.com/o/r.git"),
    Fake("url-password", "s3cr/et+" + "Pw", "postgres:" + "//app:", "@db.example.org/x"),
    Fake("deepseek-key", "sk" + "-" + body(32, HEX)),
    Fake("groq-key", "gsk" + "_" + body(52)),
    Fake("xai-key", "xai" + "-" + body(80)),
    *(Fake("langsmith-key", f"lsv2_{kind}" + "_" + body(32, HEX) + "_" + HEX) for kind in ("pt", "sk")),
    Fake("replicate-token", "r8" + "_" + body(37)),
    Fake("docker-token", "dckr" + "_pat_" + body(27)),
    Fake("google-oauth-token", "ya" + "29." + body(100, "aB3_dE6-x")),
    Fake("slack-webhook", body(24), "https://hooks.sl" + "ack.com/services/T01AB2CD3/B04EF5GH6/"),
    Fake("named-secret", body(32), "curl -H 'x-api" + "-key: ", "'"),
    Fake("named-secret", body(32), "MISTRAL_API" + "_KEY="),
    Fake("named-secret", body(40, HEX), "{'WANDB_API" + "_KEY': '", "'}"),
    Fake("named-secret", body(20), "deploy --to" + "ken "),
    Fake("named-secret", body(20), '<property name="CI_JOB_TO' + 'KEN" value="', '"/>'),
    Fake("named-secret", body(20), "client_sec" + "ret=", "&scope=all"),
    Fake("named-password", "Xk9#mP2$" + "vL5n", "PGPASS" + "WORD="),
    Fake("named-password", "Xk9#mP2$" + "vL5n", "DB_PA" + "SS="),
    Fake("named-password", body(14), "{'smtp_p" + "wd': '", "'}"),
    Fake("cookie", f"theme=dark; sid={body(32)}", "Coo" + "kie: "),
    Fake("cookie", f'id="{body(24)}"', "('set-coo" + "kie', '", "; Path=/; HttpOnly')"),
    Fake("cookie", f"sid={body(32, HEX)}", "curl --coo" + "kie '", "'"),
    Fake("url-signature", body(64, HEX), "https://example.org/a?X-Amz-Sig" + "nature=", "&x-id=GetObject"),
    Fake("url-signature", body(40) + "%2Bq%3D", "https://example.org/a?sp=r&s" + "ig="),
]
