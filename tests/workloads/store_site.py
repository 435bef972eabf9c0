"""A small Django site for gunicorn: a template, a database query as JSON, and a form."""
import django
from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"], SECRET_KEY="not secret", INSTALLED_APPS=["django.contrib.contenttypes"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "CONN_MAX_AGE": None}},
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware",
                "django.middleware.gzip.GZipMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}])
django.setup()

from django import forms  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse, JsonResponse  # noqa: E402
from django.template import Context, Template  # noqa: E402
from django.urls import path  # noqa: E402

PAGE = Template("<ul>{% for item in items %}<li>{{ item.name|title }}: {{ item.price|floatformat:2 }}</li>{% endfor %}</ul>")


class Item(models.Model):
    name, price = models.CharField(max_length=40), models.FloatField()

    class Meta:
        app_label = "store"


class Order(forms.Form):
    item, count = forms.IntegerField(min_value=1), forms.IntegerField(max_value=9)


def front(request):
    return HttpResponse(PAGE.render(Context({"items": Item.objects.order_by("price")[:40]})))


def stock(request):
    return JsonResponse({"items": list(Item.objects.filter(name__contains="1").values())})


def order(request):
    form = Order(request.GET)
    return HttpResponse(form.as_p() if form.is_valid() else "no")


with connection.schema_editor() as editor:
    editor.create_model(Item)
Item.objects.bulk_create(Item(name=f"item {number}", price=number * 7 % 101) for number in range(500))
urlpatterns = [path("", front), path("stock", stock), path("order", order)]
application = get_wsgi_application()
