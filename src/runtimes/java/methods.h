/*
 * Names the methods of one JVM, and caches them by address. An address is used again once its class has been unloaded,
 * so a cached method is compared with the process's memory in each batch.
 */
#pragma once

#include "src/base/clock.h"
#include "src/base/map.h"
#include "src/runtimes/java/layout.h"
#include "src/runtimes/java/streams.h"

/*
 * What a batch has found at an address counts for samples up to this much later, if it has gone by then. If something
 * else has taken its place, those samples may belong to either, and get no name.
 */
#define JAVA_TRUST_NS (SECOND / 4)

struct java_method {
	struct runtime_function function;
	uint64_t bytecodes; /* their address */
	uint32_t code_size; /* 0 for a native method */
	java_line_vector lines;
};

struct java_methods {
	struct map by_address;
	VECTOR(struct java_method *) all; /* includes those whose address another method has taken */
	size_t bytes;
};

/* When a sample was taken, and when the batch that reads memory for it began. */
struct java_times {
	uint64_t sample_ns, batch_ns;
};

/* Whether a sample can be of what was last seen at `seen_ns`. Once the process has ended, nothing newer can be known.
 */
static inline bool java_is_current(struct java_reader reader, struct java_times times, uint64_t replaced_ns,
                                   uint64_t seen_ns)
{
	return times.sample_ns >= replaced_ns &&
	       (times.sample_ns < seen_ns + JAVA_TRUST_NS || unwinder_process_has_gone(reader.remote));
}

void java_methods_init(struct java_methods *methods);

/* Frees all the methods that have been returned. */
void java_methods_deinit(struct java_methods *methods);

/* Returns the method that was at this address at the time of the sample, or NULL if that is not known. */
const struct java_method *java_methods_find(struct java_methods *methods, struct java_reader reader, uint64_t address,
                                            struct java_times times);

/* Turns the JVM's name of a class, such as com/shop/Cart, into the language's. */
void java_name_class(char *name);
