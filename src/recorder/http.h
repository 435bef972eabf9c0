/* POSTs to the server of --push, through libcurl. It follows no redirect, and always verifies TLS. */
#pragma once

#include <stdatomic.h>

#include "src/recorder/push_settings.h"

struct http;

struct http_answer {
	int32_t status;          /* 0 if there is none */
	uint64_t retry_after_ns; /* 0 unless the server has said */
	char reason[256];        /* why there is no answer, or the start of its body */
};

/* Loads libcurl. `settings` is borrowed. A request is given up when the clock passes `*deadline_ns`. */
struct http *http_create(const struct push_settings *settings, const _Atomic uint64_t *deadline_ns,
                         struct error *error);
void http_destroy(struct http *http);

/* `query` must be encoded already. */
struct http_answer http_post(struct http *http, const char *query, const void *body, size_t size);
