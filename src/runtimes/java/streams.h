/* Decodes HotSpot's compressed streams: the line table of a method, and the scopes of compiled code. */
#pragma once

#include "src/base/cursor.h"
#include "src/base/vector.h"

/* The line of the bytecodes from an index (a bci) on. */
struct java_line {
	uint32_t bci, line;
};

typedef VECTOR(struct java_line) java_line_vector;

/* One method of the chain of inlined ones at a point of compiled code. */
struct java_scope {
	uint32_t caller; /* the offset of the scope that this one was inlined into, or 0 */
	uint32_t method; /* an index into the code's metadata, counted from 1 */
	int32_t bci;     /* negative on entry */
};

/* Reads a number in the encoding UNSIGNED5, as this version of Java has it. */
uint32_t java_stream_number(struct cursor *stream, uint32_t version);

/* Fills an empty vector, sorted by bci. It stays empty if the table is damaged. */
void java_lines_decode(struct cursor table, uint32_t version, java_line_vector *lines);

/* Returns 0 if the line is not known. */
uint32_t java_lines_find(const java_line_vector *lines, uint32_t bci);

/* A caller always lies before its callee, so a chain of scopes that this accepts has an end. */
bool java_scope_decode(struct cursor scopes, uint32_t offset, uint32_t version, struct java_scope *scope);
