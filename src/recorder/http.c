#include "src/recorder/http.h"

#include <dlfcn.h>

#include "config.h"
#include "src/base/text.h"

#ifdef HAVE_LIBCURL
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#define TIMEOUT_SECONDS 30L
#define CONNECT_TIMEOUT_SECONDS 10L

#define FUNCTIONS(X)                                                                                                   \
	X(easy_init);                                                                                                  \
	X(easy_cleanup);                                                                                               \
	X(easy_setopt);                                                                                                \
	X(easy_perform);                                                                                               \
	X(easy_getinfo);                                                                                               \
	X(easy_strerror);                                                                                              \
	X(slist_append);                                                                                               \
	X(slist_free_all)

struct http {
#define X(name) __typeof__(curl_##name) *name
	FUNCTIONS(X);
#undef X
	const struct push_settings *settings;
	const _Atomic uint64_t *deadline_ns;
	CURL *handle;
	struct curl_slist *headers;
};

/* libcurl is loaded only when needed, because it pulls in some thirty other libraries. */
static bool load_libcurl(struct http *http)
{
	void *const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_NODELETE);
	bool ok = library;

#define X(name) ok = ok && (http->name = (__typeof__(http->name))dlsym(library, "curl_" #name))
	FUNCTIONS(X);
#undef X
	return ok;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context)
{
	struct http_answer *const answer = context;

	text_append(answer->reason, sizeof(answer->reason), "%.*s", (int)MIN(size * count, sizeof(answer->reason)),
	            bytes);
	return size * count;
}

static int check_deadline(void *context, UNUSED curl_off_t to_take, UNUSED curl_off_t taken, UNUSED curl_off_t to_send,
                          UNUSED curl_off_t sent)
{
	return now_ns() > atomic_load(((const struct http *)context)->deadline_ns);
}

static void add_header(struct http *http, const char *name, const char *value)
{
	AUTO_FREE char *line = easprintf("%s%s", name, value ? value : "");

	if (value)
		http->headers = or_out_of_memory(http->slist_append(http->headers, line));
}

static void set_up(struct http *http)
{
	const struct push_settings *const settings = http->settings;

	add_header(http, "Content-Type: ", "application/octet-stream");
	add_header(http, "Expect:", "");
	add_header(http, "Authorization: Bearer ", settings->token);
	add_header(http, "X-Scope-OrgID: ", settings->tenant);
	http->easy_setopt(http->handle, CURLOPT_HTTPHEADER, http->headers);
	http->easy_setopt(http->handle, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
	http->easy_setopt(http->handle, CURLOPT_NOSIGNAL, 1L);
	http->easy_setopt(http->handle, CURLOPT_TIMEOUT, TIMEOUT_SECONDS);
	http->easy_setopt(http->handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
	http->easy_setopt(http->handle, CURLOPT_WRITEFUNCTION, take_body);
	http->easy_setopt(http->handle, CURLOPT_XFERINFOFUNCTION, check_deadline);
	http->easy_setopt(http->handle, CURLOPT_XFERINFODATA, http);
	http->easy_setopt(http->handle, CURLOPT_NOPROGRESS, 0L);
	if (settings->user) {
		http->easy_setopt(http->handle, CURLOPT_USERNAME, settings->user);
		http->easy_setopt(http->handle, CURLOPT_PASSWORD, settings->password ? settings->password : "");
	}
	if (settings->ca_file)
		http->easy_setopt(http->handle, CURLOPT_CAINFO, settings->ca_file);
	if (settings->is_loopback)
		http->easy_setopt(http->handle, CURLOPT_NOPROXY, "*");
}

struct http *http_create(const struct push_settings *settings, const _Atomic uint64_t *deadline_ns, struct error *error)
{
	struct http *const http = ecalloc(1, sizeof(*http));

	http->settings = settings;
	http->deadline_ns = deadline_ns;
	if (!load_libcurl(http) || !(http->handle = http->easy_init())) {
		error_set(error, ERROR_SYSTEM, "--push needs libcurl.so.4. Install libcurl4");
		free(http);
		return NULL;
	}
	set_up(http);
	return http;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	http->easy_cleanup(http->handle);
	http->slist_free_all(http->headers);
	free(http);
}

struct http_answer http_post(struct http *http, const char *query, const void *body, size_t size)
{
	AUTO_FREE char *url = easprintf("%s?%s", http->settings->url, query);
	struct http_answer answer = { 0 };
	curl_off_t retry_seconds = 0;
	long status = 0;

	http->easy_setopt(http->handle, CURLOPT_URL, url);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDS, body);
	http->easy_setopt(http->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	http->easy_setopt(http->handle, CURLOPT_WRITEDATA, &answer);

	/* A status counts even if the rest of the answer is lost, as the server has then decided. */
	const CURLcode code = http->easy_perform(http->handle);
	http->easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &status);
	http->easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &retry_seconds);
	answer.status = status >= 200 ? (int32_t)status : 0;
	answer.retry_after_ns = (uint64_t)CLAMP(retry_seconds, 0, INT32_MAX) * SECOND;
	if (!answer.status)
		text_copy(answer.reason, sizeof(answer.reason), http->easy_strerror(code));
	return answer;
}
#else
struct http *http_create(UNUSED const struct push_settings *settings, UNUSED const _Atomic uint64_t *deadline_ns,
                         struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop cannot push. Build it with libcurl (libcurl4-openssl-dev)");
	return NULL;
}

void http_destroy(UNUSED struct http *http)
{
}

struct http_answer http_post(UNUSED struct http *http, UNUSED const char *query, UNUSED const void *body,
                             UNUSED size_t size)
{
	return (struct http_answer){ 0 };
}
#endif
