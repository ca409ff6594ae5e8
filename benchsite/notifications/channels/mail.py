import smtplib
from email.mime.image import MIMEImage

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils.text import Truncator

from benchsite.notifications import chart
from benchsite.notifications.channels.errors import SendError
from benchsite.notifications.message import Message
from benchsite.notifications.models import Channel

NOT_CONFIGURED = "the site has no mail server: set BENCHSITE_EMAIL_URL"
_SUBJECT = 200


def send(channel: Channel, message: Message) -> None:
    if not settings.EMAIL_CONFIGURED:
        raise SendError(NOT_CONFIGURED, final=True)
    try:
        build(channel, message).send()
    except smtplib.SMTPRecipientsRefused as error:
        final = all(code >= 500 for code, _ in error.recipients.values())
        raise SendError(f"the mail server refused {', '.join(error.recipients)}", final=final) from None
    except smtplib.SMTPDataError as error:
        raise SendError(
            f"the mail server refused the message: {error}", final=error.smtp_code >= 500
        ) from None
    except OSError as error:
        raise SendError(f"the mail server is not usable: {error}") from None


def build(channel: Channel, message: Message) -> EmailMultiAlternatives:
    context = {"message": message}
    mail = EmailMultiAlternatives(
        subject=Truncator(" ".join(message.subject.split())).chars(_SUBJECT),
        body=render_to_string("notifications/message.txt", context),
        to=channel.to,
        headers={"Message-ID": f"<{message.delivery.key}@benchsite>", "Auto-Submitted": "auto-generated"},
    )
    mail.attach_alternative(render_to_string("notifications/message.html", context), "text/html")
    if message.chart_of:
        image = MIMEImage(chart.png(message.chart_of), "png")
        image.add_header("Content-ID", "<chart@benchsite>")
        image.add_header("Content-Disposition", "inline", filename="chart.png")
        mail.mixed_subtype = "related"  # type: ignore[attr-defined]
        mail.attach(image)
    return mail
