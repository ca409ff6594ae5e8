import httpx
import pytest

from benchsite.projects.models import User
from benchsite.web.views import single_sign_on
from tests.support.pages import member
from tests.support.provider import CLIENT, SECRET, new_key, running_provider
from tests.support.services import free_port


@pytest.fixture(scope="module")
def provider():
    with running_provider() as running:
        yield running


@pytest.fixture
def sign_on(db, client, settings, provider):
    single_sign_on._provider.cache_clear()
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = (
        provider.issuer,
        CLIENT,
        SECRET,
    )

    def flow(subject, name, *, form=None, claims=None, forged=False, back=None):
        """`form` goes to the site, `claims` into the ID token, and `back` into the callback's address."""
        told = {"sub": subject, "preferred_username": name} | (claims or {})
        callback = provider.authorize(client.post("/login/sso/", form or {}).url, told, forged and new_key())
        return client.get(httpx.URL(callback).copy_merge_params(back or {}).raw_path.decode(), follow=True)

    return flow


def visitor(reply):
    return str(reply.wsgi_request.user)


def test_a_first_visit_makes_an_account_that_opens_no_private_project_until_it_is_added(lab, client, sign_on):
    assert "Use single sign-on" in client.get("/login/").text
    first = sign_on("u1", "Kim Lee", form={"next": "/projects/lab/"})
    assert (first.status_code, visitor(first)) == (404, "Kim-Lee")
    assert client.session.get_expiry_age() <= 12 * 3600
    lab.ok("POST", "members/", {"username": "Kim-Lee", "role": "viewer"})
    client.logout()
    renamed = sign_on("u1", "kim.park", form={"next": "/projects/lab/"})
    assert (renamed.status_code, visitor(renamed), User.objects.count()) == (200, "Kim-Lee", 1)
    assert "have no password here" in client.get("/password/").text


def test_the_name_of_an_existing_account_does_not_open_it(sign_on):
    User.objects.create(username="admin", is_superuser=True)
    reply = sign_on("u2", "Admin")
    assert (visitor(reply), "there is an account named Admin already" in reply.text) == (
        "AnonymousUser",
        True,
    )


def test_an_account_switches_to_single_sign_on_and_keeps_its_roles(lab, client, sign_on):
    user = User.objects.get(id=member(client, lab, "admin").session["_auth_user_id"])
    user.set_password("right")
    user.save()
    client.force_login(user)
    assert (
        "not the password" in client.post("/login/sso/", {"link": "", "password": "wrong"}, follow=True).text
    )
    sign_on("u3", "anything", form={"link": "", "password": "right"})
    client.logout()
    assert sign_on("u3", "anything", form={"next": "/projects/lab/settings/"}).status_code == 200
    assert [(one, one.has_usable_password()) for one in User.objects.all()] == [(user, False)]


@pytest.mark.parametrize(
    "tampering",
    [
        *({"back": {name: "other"}} for name in ("state", "code", "error")),
        *({"claims": {name: "other"}} for name in ("nonce", "iss", "aud")),
        {"claims": {"exp": 1}},
        {"forged": True},
    ],
    ids=str,
)
def test_a_refused_or_altered_answer_logs_nobody_in(sign_on, tampering):
    reply = sign_on("u4", "kim", **tampering)
    assert (visitor(reply), User.objects.count()) == ("AnonymousUser", 0)
    assert "Single sign-on failed" in reply.text


def test_it_never_leads_on_to_another_site(sign_on):
    assert sign_on("u5", "kim", form={"next": "//example.com/"}).redirect_chain == [("/", 302)]


def test_a_provider_that_is_down_gets_a_message(sign_on, client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "could not be reached" in client.post("/login/sso/", follow=True).text


def test_a_provider_that_names_another_issuer_is_refused(sign_on, client, provider, monkeypatch):
    monkeypatch.setattr(provider, "named_issuer", f"{provider.issuer}/other")
    assert "Single sign-on failed" in client.post("/login/sso/", follow=True).text


def test_without_a_provider_there_is_no_such_page(db, client):
    assert (client.post("/login/sso/").status_code, "sign-on" in client.get("/login/").text) == (404, False)


@pytest.mark.parametrize(
    ("in_id_token", "userinfo", "name"),
    [
        ({}, (200, {"sub": "u6", "preferred_username": "ines"}), "ines"),
        ({}, (200, {"sub": "u6", "email": "ines@example.com"}), "ines@example.com"),
        ({"email": "i@example.com"}, (200, {"sub": "u6", "preferred_username": "ines"}), "ines"),
        ({"email": "i@example.com"}, (403, {}), "i@example.com"),
        ({"preferred_username": "ines"}, (500, {}), "ines"),
        ({}, (200, {"sub": "u6"}), "u6"),
        ({}, (200, {"sub": "someone-else", "preferred_username": "ines"}), "AnonymousUser"),
        ({}, (503, {}), "AnonymousUser"),
    ],
    ids=str,
)
def test_userinfo_gives_a_name_that_the_id_token_lacks(
    sign_on, provider, monkeypatch, in_id_token, userinfo, name
):
    monkeypatch.setattr(provider, "userinfo", userinfo)
    assert visitor(sign_on("u6", None, claims=in_id_token)) == name


def test_a_known_user_logs_in_while_userinfo_is_down(sign_on, client, provider, monkeypatch):
    sign_on("u7", "ines")
    client.logout()
    monkeypatch.setattr(provider, "userinfo", (503, {}))
    assert visitor(sign_on("u7", None)) == "ines"


@pytest.fixture
def of_tenant(provider, monkeypatch):
    """Makes the provider one that all tenants share. Gives the claims of a tenant's ID tokens."""
    for name in ("named_issuer", "key_issuer"):
        monkeypatch.setattr(provider, name, f"{provider.issuer}/{{tenantid}}/v2.0")
    return lambda tenant: {"iss": f"{provider.issuer}/{tenant}/v2.0", "tid": tenant}


def test_a_shared_issuer_keeps_the_accounts_of_its_tenants_apart(sign_on, client, of_tenant):
    assert visitor(sign_on("u8", "ines", claims=of_tenant("north"))) == "ines"
    client.logout()
    assert visitor(sign_on("u8", "omar", claims=of_tenant("south"))) == "omar"


@pytest.mark.parametrize("tenant", ["south", None])
def test_a_shared_issuer_must_be_that_of_the_tokens_tenant(sign_on, of_tenant, tenant):
    assert visitor(sign_on("u9", "ines", claims=of_tenant("north") | {"tid": tenant})) == "AnonymousUser"


def test_the_key_of_one_tenant_does_not_sign_for_another(sign_on, provider, of_tenant):
    provider.key_issuer = of_tenant("south")["iss"]
    assert visitor(sign_on("u9", "ines", claims=of_tenant("north"))) == "AnonymousUser"


def test_only_the_listed_tenants_are_admitted(sign_on, settings, of_tenant):
    settings.OIDC_TENANTS = ["north"]
    assert "does not admit" in sign_on("u9", "omar", claims=of_tenant("south")).text
    assert visitor(sign_on("u9", "ines", claims=of_tenant("north"))) == "ines"
