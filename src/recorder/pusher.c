#include "src/recorder/pusher.h"

#include <inttypes.h>

#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/base/thread.h"
#include "src/file/pprof/read.h"
#include "src/recorder/http.h"
#include "src/report/message.h"
#include "src/report/pprof/pyroscope.h"

#define PROGRESS_NAME "ptop.pushed"
#define FIRST_PAUSE_NS SECOND
#define LONGEST_PAUSE_NS (120 * SECOND)
#define LONGEST_ASKED_PAUSE_NS (3600 * SECOND)
#define STOP_TIMEOUT_NS (3 * SECOND)
#define TELL_REJECTION_NS (600 * SECOND)

struct pusher {
	struct push_settings settings;
	struct http *http;
	struct directory *directory;
	pthread_t thread;
	bool has_thread;
	int wakeup_fd, progress_fd;
	_Atomic uint64_t deadline_ns; /* NEVER until the pusher is to stop */

	/* Only the thread uses these members. */
	uint64_t serial, bodies; /* the last interval that has been sent, and how many bodies of the next file */
	uint64_t pause_ns;       /* after the last failure; 0 if the last request has succeeded */
	uint64_t told_rejection_ns;
};

struct pusher *pusher_create(const struct record_options *options, struct error *error)
{
	struct pusher *const pusher = emalloc(sizeof(*pusher));

	*pusher = (struct pusher){ .wakeup_fd = -1, .progress_fd = -1, .deadline_ns = NEVER };
	if (push_settings_init(&pusher->settings, options, error))
		return pusher;
	pusher_destroy(pusher);
	return NULL;
}

void pusher_destroy(struct pusher *pusher)
{
	if (!pusher)
		return;
	http_destroy(pusher->http);
	push_settings_deinit(&pusher->settings);
	close_fd(&pusher->wakeup_fd);
	close_fd(&pusher->progress_fd);
	free(pusher);
}

/* It is overwritten in place, which takes no room on a full disk. If that is lost, something is sent twice. */
static void save_progress(const struct pusher *pusher)
{
	AUTO_FREE char *line = easprintf("%020" PRIu64 " %010" PRIu64 "\n", pusher->serial, pusher->bodies);

	(void)!pwrite(pusher->progress_fd, line, strlen(line), 0);
}

static bool is_stopping(const struct pusher *pusher)
{
	return atomic_load(&pusher->deadline_ns) != NEVER;
}

/* Only a fault of the body is final. Credentials and the URL can be mended, and the intervals are then wanted. */
static bool is_final(int32_t status)
{
	enum {
		BAD_REQUEST = 400,
		TOO_LARGE = 413,
		UNSUPPORTED = 415,
		UNPROCESSABLE = 422
	};

	return status == BAD_REQUEST || status == TOO_LARGE || status == UNSUPPORTED || status == UNPROCESSABLE;
}

/* A server may repeat the request's headers, so its words are told only where no credentials were sent. */
static void tell(const struct pusher *pusher, struct http_answer *answer, const char *consequence)
{
	const bool is_safe = !answer->status || (!pusher->settings.password && !pusher->settings.token &&
	                                         !pusher->settings.tenant && !pusher->settings.user);
	const char *const reason = is_safe ? text_trim(answer->reason) : "";
	char text[2 * KIB] = "";

	text_append(text, sizeof(text), "cannot push to %.1000s", pusher->settings.url);
	if (answer->status)
		text_append(text, sizeof(text), ": status %d", answer->status);
	text_append(text, sizeof(text), "%s%.*s. %s", *reason ? ": " : "", (int)strcspn(reason, "\r\n"), reason,
	            consequence);
	report_message(text);
}

/* The pause varies, so that the hosts of a fleet do not all come back at once. */
static void back_off(struct pusher *pusher, const struct http_answer *answer)
{
	pusher->pause_ns = CLAMP(2 * pusher->pause_ns, FIRST_PAUSE_NS, LONGEST_PAUSE_NS);

	const uint64_t until_ns = now_ns() +
	                          MAX(pusher->pause_ns, MIN(answer->retry_after_ns, LONGEST_ASKED_PAUSE_NS)) +
	                          hash_word(0, now_ns()) % (pusher->pause_ns / 4);
	while (now_ns() < until_ns && !is_stopping(pusher)) {
		poll_until(&(struct pollfd){ .fd = pusher->wakeup_fd, .events = POLLIN }, 1, until_ns);
		wakeup_clear(pusher->wakeup_fd);
	}
}

/* Returns false if the pusher has had to stop first. */
static bool send_body(struct pusher *pusher, const struct pyroscope_body *body)
{
	while (now_ns() < atomic_load(&pusher->deadline_ns)) {
		struct http_answer answer = http_post(pusher->http, body->query, body->bytes, body->size);

		if (is_final(answer.status) && now_ns() >= pusher->told_rejection_ns) {
			tell(pusher, &answer, "What the server rejects is not sent again. It stays in the folder.");
			pusher->told_rejection_ns = now_ns() + TELL_REJECTION_NS;
		} else if (answer.status / 100 == 2 && pusher->pause_ns) {
			report_message("Pushing again.");
		}
		if (answer.status / 100 == 2 || is_final(answer.status)) {
			pusher->pause_ns = 0;
			return true;
		}
		if (!pusher->pause_ns)
			tell(pusher, &answer, "The recording goes on, and is sent later.");
		back_off(pusher, &answer);
		if (is_stopping(pusher))
			break;
	}
	return false;
}

/* A file that cannot be read is passed over. Returns false if the pusher has had to stop first. */
static bool send_file(struct pusher *pusher, int fd, const struct kept_file *file)
{
	struct error ignored;
	struct archive *const archive = pprof_read(fd, PPROF_ALL, &ignored);
	pyroscope_body_vector bodies = archive ? pyroscope_bodies_create(archive) : (pyroscope_body_vector){ 0 };

	archive_destroy(archive);
	if (file->name.first != pusher->serial + 1 || file->name.first != file->name.last)
		pusher->bodies = 0;
	while (pusher->bodies < bodies.count && send_body(pusher, &bodies.items[pusher->bodies])) {
		pusher->bodies++;
		save_progress(pusher);
	}

	const bool is_sent = pusher->bodies >= bodies.count;
	pyroscope_bodies_deinit(&bodies);
	if (is_sent) {
		pusher->serial = file->name.last;
		pusher->bodies = 0;
		save_progress(pusher);
	}
	return is_sent;
}

static void *run(void *argument)
{
	struct pusher *const pusher = argument;
	struct kept_file file;

	for (;;) {
		const bool is_last = is_stopping(pusher);
		AUTO_CLOSE int fd = directory_open_after(pusher->directory, pusher->serial, &file);

		if (fd >= 0 ? !send_file(pusher, fd, &file) : is_last)
			return NULL;
		if (fd < 0 && !is_stopping(pusher))
			poll_until(&(struct pollfd){ .fd = pusher->wakeup_fd, .events = POLLIN }, 1, NEVER);
		wakeup_clear(pusher->wakeup_fd);
	}
}

bool pusher_start(struct pusher *pusher, struct directory *directory, uint64_t next_serial, struct error *error)
{
	pusher->directory = directory;
	if (!(pusher->http = http_create(&pusher->settings, &pusher->deadline_ns, error)) ||
	    (pusher->progress_fd = directory_open_state(directory, PROGRESS_NAME, error)) < 0 ||
	    !wakeup_open(&pusher->wakeup_fd, error))
		return false;

	AUTO_FREE char *text = file_read_fd(pusher->progress_fd);
	char *rest = text;
	const uint64_t serial = text ? strtoull(text, &rest, 10) : 0;

	/* The serial numbers start anew when the files have been removed. */
	pusher->serial = rest != text ? MIN(serial, next_serial - 1) : next_serial - 1;
	pusher->bodies = rest != text && serial + 1 < next_serial ? strtoull(rest, NULL, 10) : 0;
	save_progress(pusher);
	return pusher->has_thread = thread_start(&pusher->thread, "ptop-pusher", 0, run, pusher, error);
}

void pusher_wake(struct pusher *pusher)
{
	if (pusher)
		wakeup_signal(pusher->wakeup_fd);
}

void pusher_stop(struct pusher *pusher)
{
	if (!pusher || !pusher->has_thread)
		return;
	atomic_store(&pusher->deadline_ns, now_ns() + STOP_TIMEOUT_NS);
	wakeup_signal(pusher->wakeup_fd);
	pthread_join(pusher->thread, NULL);
	pusher->has_thread = false;
}
