#include "src/recorder/push_settings.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>

#include "src/base/file.h"
#include "src/base/text.h"

#define PREFIX "PTOP_PUSH_"
#define MAX_FILE_BYTES (64 * KIB)

static const struct key {
	const char *name;
	size_t offset;
} keys[] = {
	{ "USER", offsetof(struct push_settings, user) },
	{ "PASSWORD", offsetof(struct push_settings, password) },
	{ "TOKEN", offsetof(struct push_settings, token) },
	{ "TENANT", offsetof(struct push_settings, tenant) },
	{ "CA_FILE", offsetof(struct push_settings, ca_file) },
};

static char **value_of(struct push_settings *settings, const struct key *key)
{
	return (char **)((char *)settings + key->offset);
}

/* A line break in a value would start another header. */
static bool set_value(struct push_settings *settings, const struct key *key, char *text, struct error *error)
{
	const char *const value = text_trim(text);

	for (const char *letter = value; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			return FAIL(error, ERROR_USAGE, "the %s for --push has a control character", key->name);
	free(*value_of(settings, key));
	*value_of(settings, key) = *value ? estrdup(value) : NULL;
	return true;
}

/* A line is "token = VALUE". The variable's name will do too, so one file serves systemd's EnvironmentFile as well. */
static bool read_line(struct push_settings *settings, char *line, struct error *error)
{
	const char *name = text_trim(strsep(&line, "="));

	if (*name == '#' || (!*name && !line))
		return true;
	name += strncasecmp(name, PREFIX, strlen(PREFIX)) ? 0 : strlen(PREFIX);
	for (const struct key *key = keys; line && key < keys + ARRAY_SIZE(keys); key++)
		if (strcasecmp(name, key->name) == 0)
			return set_value(settings, key, config_file_unquote(line), error);
	return FAIL(error, ERROR_USAGE,
	            "a line must be user, password, token, tenant or ca_file, then = and the value");
}

static bool read_file(struct push_settings *settings, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	AUTO_FREE char *text = ecalloc(MAX_FILE_BYTES + 1, 1);
	size_t size = 0;
	ssize_t length = fd < 0 ? -1 : 1;

	while (length > 0 && size < MAX_FILE_BYTES && (length = read(fd, text + size, MAX_FILE_BYTES - size)) > 0)
		size += (size_t)length;
	if (length < 0)
		return FAIL(error, ERROR_SYSTEM, "cannot read %s: %m", path);
	if (size == MAX_FILE_BYTES || strlen(text) < size)
		return FAIL(error, ERROR_USAGE, "%s is not text of less than 64 KiB", path);

	char *rest = text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
	for (uint32_t number = 1; rest; number++) {
		if (!read_line(settings, strsep(&rest, "\n"), error)) {
			error_prefix(error, "%s:%u: ", path, number);
			return false;
		}
	}
	return true;
}

/* The text is wiped too, or /proc would go on showing it. */
static bool read_environment(struct push_settings *settings, struct error *error)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		AUTO_FREE char *name = easprintf(PREFIX "%s", key->name);
		char *const value = secure_getenv(name);
		const size_t length = value ? strlen(value) : 0;

		if (value && !set_value(settings, key, value, error))
			return false;
		unsetenv(name);
		if (value)
			explicit_bzero(value, length);
	}
	return true;
}

static bool is_loopback(const char *authority)
{
	AUTO_FREE char *host = estrndup(authority, strcspn(authority, ":/"));
	struct in_addr address;

	return text_starts_with(authority, "[::1]") || strcasecmp(host, "localhost") == 0 ||
	       (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool set_url(struct push_settings *settings, const char *url, struct error *error)
{
	const bool is_secure = strncasecmp(url, "https://", strlen("https://")) == 0;
	const char *const authority =
		is_secure || strncasecmp(url, "http://", strlen("http://")) == 0 ? strchr(url, ':') + 3 : "";
	size_t length = strlen(url);

	if (strchr(url, '@'))
		return FAIL(error, ERROR_USAGE,
		            "--push takes no credentials in its URL, which all users can see. Set " PREFIX
		            "USER and " PREFIX "PASSWORD, or use --push-auth FILE");
	if (!*authority || *authority == '/' || strpbrk(url, "?# \t\r\n\\"))
		return FAIL(error, ERROR_USAGE,
		            "--push takes a server's URL without a query, such as https://pyroscope.example:4040");
	settings->is_loopback = is_loopback(authority);
	if (!is_secure && !settings->is_loopback && (settings->password || settings->token))
		return FAIL(error, ERROR_USAGE,
		            "--push sends no password or token unencrypted to another host. Use https://");
	while (url[length - 1] == '/')
		length--;

	const size_t ending = strlen("/ingest");
	const bool has_ending =
		length > (size_t)(authority - url) + ending && strncmp(url + length - ending, "/ingest", ending) == 0;
	settings->url = easprintf("%.*s%s", (int)length, url, has_ending ? "" : "/ingest");
	return true;
}

bool push_settings_init(struct push_settings *settings, const struct record_options *options, struct error *error)
{
	*settings = (struct push_settings){ 0 };
	if (!read_environment(settings, error) ||
	    (options->push_auth && !read_file(settings, options->push_auth, error)))
		return false;
	if (settings->token && (settings->user || settings->password))
		return FAIL(error, ERROR_USAGE, "--push has both a token and a user or password. Give one kind");
	if (settings->password && !settings->user)
		return FAIL(error, ERROR_USAGE, "--push has a password and no user. Set " PREFIX "USER");
	if (settings->ca_file && eaccess(settings->ca_file, R_OK))
		return FAIL(error, ERROR_SYSTEM, "cannot read %s: %m", settings->ca_file);
	return set_url(settings, options->push_url, error);
}

void push_settings_deinit(struct push_settings *settings)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++)
		free(*value_of(settings, key));
	free(settings->url);
}
