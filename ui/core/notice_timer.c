#include "ui/core/notice_timer.h"

#include <ctype.h>

#include "src/base/clock.h"
#include "src/base/hash.h"

#define SHOWN_NS (8 * SECOND)

enum {
	MAX_REMEMBERED = 256
};

/* A notice stays the same one while its figures change. */
static uint64_t id_of(const struct notice *notice)
{
	uint64_t id = notice->kind;

	for (const char *at = notice->text; *at; at++)
		id = isdigit((unsigned char)*at) ? id : hash_word(id, (unsigned char)*at);
	return id;
}

static const struct shown_notice *find(const struct notice_timer *timer, const struct notice *notice)
{
	const uint64_t id = id_of(notice);

	vector_for_each(shown, &timer->shown)
		if (shown->id == id)
			return shown;
	return NULL;
}

void notice_timer_deinit(struct notice_timer *timer)
{
	vector_deinit(&timer->shown);
}

bool notice_timer_is_new(const struct notice_timer *timer, const struct notice *notice, uint64_t time_ns)
{
	const struct shown_notice *const shown = find(timer, notice);

	return !shown || time_ns < shown->until_ns;
}

void notice_timer_start(struct notice_timer *timer, const struct notice *notice, uint64_t time_ns)
{
	if (find(timer, notice))
		return;
	if (timer->shown.count == MAX_REMEMBERED)
		vector_splice(&timer->shown, 0, 1, NULL, 0);
	vector_push(&timer->shown, (struct shown_notice){ id_of(notice), time_ns + SHOWN_NS });
}

uint64_t notice_timer_next_ns(const struct notice_timer *timer, uint64_t time_ns)
{
	vector_for_each(shown, &timer->shown)
		if (time_ns < shown->until_ns)
			return shown->until_ns;
	return NEVER;
}
