/*
 * Finds the piece of generated code (the blob) at an address of HotSpot's code cache, and caches what it has read of
 * it. Compiled code is freed and its memory used again, so a cached blob is compared with the process's in each batch.
 */
#pragma once

#include "src/runtimes/java/methods.h"

enum {
	MAX_CODE_HEAPS = 8
};

enum blob_kind {
	BLOB_STUB,        /* a routine of the JVM, with or without a frame */
	BLOB_COMPILED,    /* a Java method from a compiler */
	BLOB_WRAPPER,     /* calls a native method */
	BLOB_INTERPRETER, /* all of it */
	BLOB_DISPATCH,    /* only picks a method and jumps to it */
	BLOB_ADAPTER,     /* moves arguments between the conventions of the interpreter and of compiled code */
	BLOB_LINKER,      /* the interpreter's entries of method handles */
	BLOB_FOR_NATIVE,  /* has no frame, and only native code calls it */
	BLOB_SAFEPOINT    /* is entered from a poll, not by a call */
};

/* A point of compiled code that has a scope: the end of a call, or a poll for a safepoint. */
struct java_point {
	uint32_t offset, scope;
};

/* The point that a sampled instruction runs into (points.h). */
struct java_sampled_point {
	uint64_t pc;
	const struct java_point *point;
};

/* An entry of compiled code's metadata. */
struct java_metadata {
	uint64_t address;
	const struct java_method *method; /* NULL until it has been needed */
};

struct java_blob {
	enum blob_kind kind;
	uint64_t start, code, end; /* of its header, and of its code */
	uint64_t frame_bytes;      /* with the return address; 0 if it has no fixed frame */
	uint64_t frame_complete;   /* the address at which the prologue has ended, or 0 */

	/* Only compiled methods and wrappers have these. */
	struct java_metadata own;
	uint64_t osr_entry, stubs;
	uint64_t deopt_handlers[2];
	uint64_t original_pc_offset;      /* where a deoptimized frame has its true pc */
	VECTOR(struct java_point) points; /* sorted */
	VECTOR(struct java_metadata) metadata;
	byte_vector scopes;
	struct map sampled_points; /* struct java_sampled_point */

	byte_vector bytes; /* from `start` to `end`; empty until they have been needed */
	uint64_t fingerprint;
	uint64_t checked_ns, seen_ns; /* the last batches that looked for the blob, and that found it */
	uint64_t replaced_ns;         /* earlier samples may be of a blob that had its memory before */
};

struct code_heap {
	uint64_t low, high, segment_map;
	uint32_t segment_shift;
};

struct blob_slot {
	uint64_t start;
	struct java_blob *blob;
};

struct java_blobs {
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
	VECTOR(struct blob_slot) sorted;
	VECTOR(struct java_blob *) all; /* includes those whose memory others have taken */
	size_t bytes;
};

/* Returns false if the JVM has no code cache yet. */
bool java_blobs_init(struct java_blobs *blobs, struct java_reader reader);

/* Frees all the blobs that have been returned. More can be found afterwards. */
void java_blobs_clear(struct java_blobs *blobs);

bool java_blobs_cover(const struct java_blobs *blobs, uint64_t address);

/* Returns the blob that had this address in its code at the time of the sample, or NULL if that is not known. */
struct java_blob *java_blobs_find(struct java_blobs *blobs, struct java_reader reader, uint64_t address,
                                  struct java_times times);

/* Returns at most `size` of the blob's bytes from this address on, as they were when they were first asked for. */
struct cursor java_blobs_bytes(struct java_blobs *blobs, struct java_reader reader, struct java_blob *blob,
                               uint64_t address, uint64_t size);

/* Returns the blob's entry for a pc. If it is new, the caller sets its point. */
struct java_sampled_point *java_blobs_sampled_point(struct java_blobs *blobs, struct java_blob *blob, uint64_t pc,
                                                    bool *is_new);

/* Returns the first point at or after this address, or NULL. */
const struct java_point *java_blob_point(const struct java_blob *blob, uint64_t address);
bool java_blob_has_point(const struct java_blob *blob, uint64_t address);
