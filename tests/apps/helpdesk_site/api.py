"""The help desk's API: Django REST framework's stock views. Run it as one runs manage.py."""

import os
import sys

import django
from django.conf import settings
from django.core.management import execute_from_command_line

settings.configure(
    SECRET_KEY="for tests only",
    ALLOWED_HOSTS=["api.test", "127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "rest_framework.authtoken",
    ],
    MIDDLEWARE=["corsheaders.middleware.CorsMiddleware"],
    CORS_ALLOWED_ORIGINS=[os.environ["PAGE_ORIGIN"]],
    REST_FRAMEWORK={
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    },
)
django.setup()

# ruff: noqa: E402
from django.contrib.auth.models import User
from django.db import connection, models
from django.urls import include, path
from rest_framework import authentication, filters, routers, serializers, viewsets
from rest_framework.authtoken.views import obtain_auth_token


class Ticket(models.Model):
    title = models.TextField()
    details = models.TextField(null=True, blank=True)

    class Meta:
        app_label = "helpdesk"


class Bearer(authentication.TokenAuthentication):
    keyword = "Bearer"


def view_set(of, names):
    class Serializer(serializers.ModelSerializer):
        class Meta:
            model = of
            fields = ("id", *names)

    class ViewSet(viewsets.ModelViewSet):
        queryset = of.objects.order_by("-id")
        serializer_class = Serializer
        authentication_classes = (Bearer,)
        filter_backends = (filters.SearchFilter,)
        search_fields = names

    return ViewSet


router = routers.SimpleRouter()
router.register("tickets", view_set(Ticket, ["title", "details"]))
router.register("users", view_set(User, ["username", "email"]))
urlpatterns = [path("api/token/", obtain_auth_token), path("api/", include(router.urls))]

if sys.argv[1] == "prepare":
    execute_from_command_line(["api.py", "migrate"])
    with connection.schema_editor() as editor:
        editor.create_model(Ticket)
    User.objects.create_user(sys.argv[2], password=sys.argv[3])
else:
    execute_from_command_line()
