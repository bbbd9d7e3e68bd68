/* Preloaded into .NET, which asks where its main thread's stack is and dies without an answer.
 * glibc looks that up in /proc, which no bot may read, so here it is worked out from the stack's limit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#define USUAL_STACK (8 << 20)
#define ABOVE_THE_STACK (256 << 10) /* Arguments and variables count toward the limit. */

extern void *__libc_stack_end;

int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    int (*usual)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
    struct rlimit limit;
    if (!usual(thread, attributes)) return 0;
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t top = ((uintptr_t)__libc_stack_end | (getpagesize() - 1)) + 1;
    size_t size = (limit.rlim_cur == RLIM_INFINITY ? USUAL_STACK : limit.rlim_cur) - ABOVE_THE_STACK;
    pthread_attr_init(attributes);
    return pthread_attr_setstack(attributes, (void *)(top - size), size);
}
