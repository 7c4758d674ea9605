"""Credentials that are known by their own shape: an issuer's prefix, or their place in a URL, header or command."""

import re
import string
from collections.abc import Iterator
from functools import cache

from oddflow.language.masking.values import is_random, is_stand_in

# How each issuer's tokens begin. What follows must look made by a machine, so ``hf_hub_download_file`` is left alone.
_PREFIXES = {
    "1Password": r"ops_",
    "age": r"AGE-SECRET-KEY-1",
    "Airtable": r"pat(?=[A-Za-z0-9]{14}\.[0-9a-f]{20})",
    "Atlassian": r"ATATT|ATCTT|ATBB",
    "AWS": r"A[KS]IA(?=[A-Z0-9]{16})|ABSK",
    "Buildkite": r"bk[au][a-z]_",
    "CircleCI": r"CCI(?:PAT|PRJ)_",
    "Databricks": r"dapi(?=[0-9a-f]{20})",
    "DigitalOcean": r"do[opr]_v1_",
    "Docker": r"dckr_[op]at_",
    "Doppler": r"dp\.(?:pt|st|sa|ct|scim|audit)\.",
    "Figma": r"figd_",
    "Fly.io": r"f[mo][12][ar]?_",
    "GitHub": r"gh[pousr]_|github_pat_",
    "GitLab": r"gl(?:pat|rtr?|dt|ptt|ft|cbt|imt|oas|agent|soat|ffct|wt)-|GR1348941",
    "Google": r"AIza|GOCSPX-|ya29\.|(?<=1//)0",
    "Grafana": r"glsa_|glc_",
    "Groq": r"gsk_",
    "HashiCorp": r"hv[sbr]\.|[A-Za-z0-9]{14}\.atlasv1\.",
    "Heroku": r"HRKU-",
    "Hugging Face": r"hf_|api_org_",
    "JFrog": r"AKCp|cmVmdGtu",
    "JSON Web Tokens": r"eyJ(?=[\w-]{8,2000}+\.[\w-]{8})",
    "LangSmith": r"lsv2_(?:pt|sk)_",
    "Linear": r"lin_(?:api|oauth)_",
    "Netlify": r"nf[pcoub]_",
    "New Relic": r"NR(?:AK|II|AA)-",
    "Notion": r"ntn_|secret_(?=[A-Za-z0-9]{40})",
    "npm": r"npm_",
    "NVIDIA": r"nvapi-",
    "OpenAI, Anthropic, OpenRouter": r"sk-",
    "Perplexity": r"pplx-",
    "Pinecone": r"pcsk_",
    "PlanetScale": r"pscale_(?:tkn|pw|oauth)_",
    "PostHog": r"phx_",
    "Postman": r"PMAK-",
    "Prefect": r"pn[ub]_",
    "Pulumi": r"pul-",
    "PyPI": r"pypi-",
    "Replicate": r"r8_",
    "Resend": r"re_",
    "RubyGems": r"rubygems_",
    "SendGrid, Brevo": r"SG\.|xkeysib-",
    "Sentry": r"sntry[su]_",
    "Shopify": r"shp(?:at|ca|pa|ss)_",
    "Slack": r"xox[a-z][.-]|xapp-",
    "SonarQube": r"sq[uap]_",
    "Square": r"sq0(?:atp|csp)-",
    "Stripe": r"sk_|rk_(?:live|test)_|whsec_",
    "Supabase": r"sbp_|sb_secret_",
    "Tailscale": r"tskey-",
    "Tavily": r"tvly-",
    "Telegram": r"(?:bot)?\d{8,10}:AA",
    "Twilio, Mailgun": r"(?:SK|key-)(?=[0-9a-f]{32}\b)",
    "Vercel": r"vercel_blob_rw_",
    "xAI": r"xai-",
}
# Not inside a word. An escape such as \n, %3D or a colour code is no part of one.
_BEGUN = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\d\[]m))"
_BODY = r"[\w+-]{10,}+(?:\.[\w-]{8,}+)*+=*+|[\w-]{1,9}\.[\w.-]{16,}+"
_ISSUED = rf"{_BEGUN}(?:{'|'.join(_PREFIXES.values())})(?P<body>{_BODY})"
_AS_X = bytes(ord("x" if chr(byte) in f"{string.ascii_letters}{string.digits}_-+=.:" else " ") for byte in range(256))
_LONG_RUN = re.compile(b"x" * 20 + b"+")  # spelt out, it is searched for as a literal, which is many times faster
_LIKE_A_TOKEN = re.compile(r"\d|[A-Z][a-z]?[A-Z]|[_.-][A-Za-z]{16}")
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16}")

_WORD = r"""(?P<secret>(?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s"'`]{1,200})"""
_ARGUMENTS = r"(?:[^\n|;]|\\\n){0,300}?"
_PRINTS = r"""(?:echo|printf)(?: -[ne]{1,2})?(?: ["']%s(?:\\n)?["'])? ["']?"""
_PIPED = r"""["']? ?\| ?(?:sudo )?[^\n|;]{0,200}?"""
_TAKES_A_SECRET = (
    r"sudo -k?S|(?<![\w/])passwd\b|kinit|--(?:password|passphrase|token)-(?:stdin|fd)|--with-(?:token|api-key)"
    r"|secrets? (?:set|put|create|versions add)"
)
_KEY_BLOCK = (
    r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{0,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)*+))"
)
# Patterns, under a hint that must be in the lower-cased text. A group "random" counts only if it looks so.
_PLACES = {
    "private key": [_KEY_BLOCK],
    "@": [
        r"://[^\s:/]{0,200}+:(?!\d{1,5}[/?#])(?P<secret>(?:(?!://)\S){1,500})(?=@[\w\[$<{])",
        r"://(?P<secret>[\w-]{20,200}+)(?=:?@|:x-oauth-basic@)",
        r":(?P<secret>[^\s:]{1,100})@tcp\(",
        r"jdbc:oracle:\w{1,9}:\w{1,100}/(?P<secret>\S{1,100})@",
    ],
    "hook": [
        r"hooks\.(?:slack|zapier)\.com/(?:services|triggers|workflows|hooks/catch)/(?P<secret>[\w/-]{12,})",
        r"/(?:webhooks/\d++|webhookb2|IncomingWebhook)/(?P<secret>(?=[\w@/-]{0,200}?[A-Za-z0-9]{12})[\w@/-]{16,})",
        r"://[^\s/]{1,200}+(?:/[\w.-]{1,40}+){0,4}?/(?:web)?hooks?/(?P<random>[\w-]{20,})",
        r"(?:HOOK|hook)(?i:_?ur[li])?\W{1,4}https://(?:[\w.-]{1,100}+/){1,6}(?P<random>[\w-]{20,})",
    ],
    "s://": [r"s://[\w.-]{1,100}+/(?:trigger/[\w/-]{1,100}?/key/|bot\d{5,12}:|integration/)(?P<random>[\w-]{20,})"],
    "code=": [r"[?&]code=(?P<random>[\w%./=-]{16,})"],
    "session=": [r"session=(?P<random>[\w%.+/=-]{16,})"],
    "id=": [r"(?i:sess(?:ion)?id|\bsid)=(?P<random>[\w%.+/=-]{16,})"],
    "bearer": [r"(?i:bearer)(?: {1,5}|%20)(?P<random>[\w.~+/-]{15,}[\w=]=*)"],
    "identified ": [rf"(?i:identified (?:with \w+ )?by) [\"']{_WORD}"],
    "password '": [rf"(?:PASSWORD|(?i:(?:with|login|encrypted) password)) '{_WORD}"],
    "auth": [rf"""uth(?:(?: ?= ?)?\(["'][^"'\n]{{1,100}}["'], ?["']|(?<=--auth) ["']?[\w.@-]{{1,100}}:){_WORD}"""],
    "-u": [
        r""" -(?:u|-user) ["']?(?P<random>[\w-]{16,200}):""",
        r""" -(?:u ?|-user[ =])["']?[\w.@+\\-]{0,100}+:(?![\d$]|//|\w{1,8}\s)(?P<secret>[^\s"'`]{4,200})""",
    ],
    "curl": [rf"curl{_ARGUMENTS} (?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =])[\"']?[^\s:]{{0,100}}+:{_WORD}"],
    " -p": [
        rf"m(?:ysql|ariadb){_ARGUMENTS} -p[\"']?{_WORD}",
        rf"(?: login|sshpass|mongo|sqlcmd){_ARGUMENTS} -[pP] [\"']?(?!-|\d+\b){_WORD}",
    ],
    "redis-cli": [rf"redis-cli{_ARGUMENTS} (?:-a|(?i:auth)) [\"']?{_WORD}"],
    "secret": [
        rf"secrets? (?:set|create|put|add){_ARGUMENTS} (?:-b|--body|--value|--data)[ =][\"']?{_WORD}",
        rf"create secret{_ARGUMENTS} --from-literal[ =][\"']?[\w.-]{{1,100}}+=[\"']?{_WORD}",
        rf"--secret-string[ =][\"']?(?!\{{){_WORD}",
    ],
    "login ": [r" login (?:-[\w=-]{1,40}+ ){0,4}(?:token=)?[\"']?(?P<random>[\w.+/=-]{16,200}+)(?![@:])"],
    "unseal ": [r"unseal [\"']?(?P<random>[\w+/=-]{16,200})"],
    "chpasswd": [rf"{_PRINTS}[\w.-]{{1,40}}+:{_WORD}{_PIPED}chpasswd"],
    **{hint: [rf"{_PRINTS}{_WORD}{_PIPED}(?:{_TAKES_A_SECRET})"] for hint in ("echo ", "printf ")},
    "<<<": [
        rf"chpasswd <<< ?[\"']?[\w.-]{{1,40}}+:{_WORD}",
        rf"(?:{_TAKES_A_SECRET}){_ARGUMENTS}<<< ?[\"']?{_WORD}",
    ],
    "passwd": [
        rf"htpasswd -[a-zA-Z]{{0,4}}b[a-zA-Z]{{0,4}} (?:-C \d+ )?(?:[^\s|;&>]{{1,200}}+ ){{1,2}}"
        rf"(?![|;&>])[\"']?{_WORD}",
        rf"openssl passwd (?:-salt \S{{1,40}}+ |-\w{{1,9}}+ ){{0,3}}[\"']?(?=[^\s-]{{0,20}}\d){_WORD}",
    ],
    "ldap": [rf"ldap[a-z]{{3,8}}{_ARGUMENTS} -w [\"']?{_WORD}"],
    "zip ": [rf"zip{_ARGUMENTS} -P [\"']?{_WORD}"],
    "7z": [rf"7za? [aex]{_ARGUMENTS} -p[\"']?{_WORD}"],
    "openssl ": [rf"openssl (?:enc|aes){_ARGUMENTS} -[kK] [\"']?{_WORD}"],
    "ssh-keygen": [rf"ssh-keygen{_ARGUMENTS} -[NP] [\"']?{_WORD}"],
    "-password ": [rf"security add-\w{{1,9}}-password{_ARGUMENTS} -w [\"']?(?!-){_WORD}"],
    "smbclient": [rf"smbclient{_ARGUMENTS} -U ?[\"']?[^\s%]{{1,100}}+%{_WORD}"],
    "sqlplus": [r"sqlplus(?: -\w{1,9})? \w{1,100}+/[\"']?(?P<secret>[^\s\"'@]{1,200})"],
    "rabbitmqctl": [rf"rabbitmqctl (?:add_user|change_password) \S{{1,100}}+ [\"']?{_WORD}"],
}
# A line of .pgpass: host, port, database, user and password. The search begins at the port, which is quick to find.
_PGPASS = re.compile(
    r""":(?:\d?[56]\d{3}|\*):(?:[A-Za-z_][\w-]{0,62}+|\*):[A-Za-z_][\w.@-]{0,62}+:"""
    r"""((?:\\.|[^\s:"'`\\]){4,200}+)(?!:)"""
)
_COOKIES = re.compile(r"""(?i:cookie)(?:\\?["'`])?[: =] {0,4}(?:\\?["'`])?((?:[\w.-]+=[^\s;"'`\\]*+(?:; ?)?)++)""")
_COOKIE = re.compile(r"(?<![\w.-])(?!(?i:path|domain|expires|max-age|samesite)=)[\w.-]+=([^\s;]{8,})")

_compiled = cache(re.compile)  # most texts need few of these patterns, and compiling all would slow every start


def find(text: str, folded: str) -> Iterator[tuple[int, int]]:
    for run in _LONG_RUN.finditer(folded.encode().translate(_AS_X)):
        if _LIKE_A_TOKEN.search(text, *run.span()):
            for token in _compiled(_ISSUED).finditer(text, *run.span()):
                if _UNBROKEN.search(token["body"]) or is_random(token["body"][:200]):
                    yield token.span()
    for hint in filter(folded.__contains__, _PLACES):
        for pattern in _PLACES[hint]:
            for found in _compiled(pattern).finditer(text):
                if is_random(found[1][:200]) if found.lastgroup == "random" else not is_stand_in(found[1][:200]):
                    yield found.span(1)
    yield from (line.span(1) for line in _PGPASS.finditer(text) if not is_stand_in(line[1]))
    if "cookie" in folded:
        for header in _COOKIES.finditer(text):
            cookies = _COOKIE.finditer(text, *header.span(1))
            yield from (cookie.span(1) for cookie in cookies if not is_stand_in(cookie[1][:200]))
