// SPDX-License-Identifier: MIT
#include "cmd/top/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>

#include "base/clock.h"
#include "cmd/top/messages.h"
#include "common/cli.h"

#define ESCAPE_DELAY_MS 50

/* These are noted, and dealt with between two drawings. */
static const int noted_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT, SIGWINCH };
/* These still kill, but put the terminal right first. So do the real-time ones. */
static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP,	  SIGABRT, SIGBUS,  SIGFPE,
				     SIGSEGV, SIGUSR1, SIGUSR2,	  SIGPIPE, SIGALRM, SIGXCPU,
				     SIGXFSZ, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR,  SIGSYS };

static volatile sig_atomic_t noted[NSIG];

static struct {
	SCREEN *screen;
	FILE *keyboard;
	bool coloured;
	bool lost; /* it can no longer be read */
	sigset_t waiting_mask;
	struct termios modes; /* the shell's */
	char farewell[256];   /* what endwin() would write */
	struct canvas canvas;
	struct cell *shown; /* what ncurses has been given */
} terminal;

bool terminal_check(void)
{
	const char *type = getenv("TERM");
	bool capable;
	int status;

	if (!isatty(STDOUT_FILENO)) {
		cli_say("top needs a terminal, and its output is none; `drmscope stat` prints reports");
		return false;
	}
	if (!type || !*type) {
		cli_say("TERM is not set; try TERM=xterm, or `drmscope stat`");
		return false;
	}
	if (setupterm(type, STDOUT_FILENO, &status) != OK) {
		cli_say("the terminal type '%s' is unknown here; try TERM=xterm, or `drmscope stat`",
			type);
		return false;
	}
	capable = tigetstr("cup");
	del_curterm(cur_term);
	if (!capable) {
		cli_say("a terminal of type '%s' cannot move its cursor; try `drmscope stat`",
			type);
		return false;
	}
	terminal.keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keyboard)
		cli_say("top needs a keyboard, and its input is no terminal");
	return terminal.keyboard;
}

static void note_signal(int signal)
{
	noted[signal] = 1;
}

static bool take_signal(int signal)
{
	bool came = noted[signal];

	noted[signal] = 0;
	return came;
}

/* ncurses is not safe to call here. */
static void die_of_signal(int signal)
{
	if (write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	messages_release();
	raise(signal);
}

/* A signal that our parent had ignored, or that a sanitizer handles, is left as it is. */
static void catch_signal(int signal, void (*handler)(int), int flags)
{
	const struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	struct sigaction old;

	if (!sigaction(signal, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(signal, &action, NULL);
}

/* Done before ncurses starts, this keeps it from installing handlers of its own. */
static void catch_signals(void)
{
	sigset_t blocked;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(noted_signals); i++) {
		sigaddset(&blocked, noted_signals[i]);
		catch_signal(noted_signals[i], note_signal, 0);
	}
	pthread_sigmask(SIG_BLOCK, &blocked, &terminal.waiting_mask);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		catch_signal(fatal_signals[i], die_of_signal, SA_RESETHAND);
	for (int signal = SIGRTMIN; signal <= SIGRTMAX; signal++)
		catch_signal(signal, die_of_signal, SA_RESETHAND);
}

static void prepare_farewell(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);
		size_t used = strlen(terminal.farewell);

		/* What follows a $ asks for a delay. */
		if (sequence)
			snprintf(terminal.farewell + used, sizeof(terminal.farewell) - used, "%.*s",
				 (int)strcspn(sequence, "$"), sequence);
	}
}

static void start_colours(void)
{
	const char *refused = getenv("NO_COLOR");
	short background;

	terminal.coloured = !(refused && *refused) && has_colors() && start_color() == OK;
	if (!terminal.coloured)
		return;
	background = use_default_colors() == OK ? -1 : COLOR_BLACK;
	/* The styles' colours are numbered as ncurses's are. */
	for (int colour = STYLE_RED; colour <= STYLE_CYAN; colour++)
		init_pair(colour, colour, background);
}

int terminal_open(void)
{
	/* In the background tcdrain() stops us, while a signal can still end us. */
	if (tcdrain(STDOUT_FILENO) || tcgetattr(STDOUT_FILENO, &terminal.modes))
		return -errno;
	catch_signals();
	use_tioctl(true); /* LINES and COLUMNS in the environment may be out of date */
	terminal.screen = newterm(NULL, stdout, terminal.keyboard);
	if (!terminal.screen)
		return -ENOTTY;
	prepare_farewell();
	start_colours();
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	typeahead(-1);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	leaveok(stdscr, true);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	terminal.canvas.unicode = streq(nl_langinfo(CODESET), "UTF-8");
	return 0;
}

void terminal_close(void)
{
	if (!isendwin())
		endwin();
	*terminal.farewell = '\0';
	delscreen(terminal.screen);
	free(terminal.canvas.cells);
	free(terminal.shown);
	if (terminal.keyboard != stdin)
		fclose(terminal.keyboard);
}

static bool must_quit(void)
{
	return noted[SIGINT] || noted[SIGTERM] || noted[SIGHUP] || terminal.lost;
}

static void suspend(void)
{
	sigset_t mask;

	endwin();
	signal(SIGTSTP, SIG_DFL);
	pthread_sigmask(SIG_SETMASK, &terminal.waiting_mask, &mask);
	raise(SIGTSTP);
	/* After `bg` this stops us again, and unlike a drawing lets the signal of `kill %1` in. */
	while (!must_quit() && tcdrain(STDOUT_FILENO))
		terminal.lost = errno != EINTR;
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	catch_signal(SIGTSTP, note_signal, 0);
}

static void follow_size(void)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	terminal_forget();
}

unsigned int terminal_wait(int fd, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { .fd = fileno(terminal.keyboard), .events = POLLIN },
				{ .fd = fd, .events = POLLIN } };
	struct timespec left = to_timespec(sub_u64(deadline_ns, monotonic_ns()));
	unsigned int events = 0;
	bool stopped;

	if (terminal.lost)
		return TERMINAL_QUIT;
	/* With a descriptor ready, ppoll() lets no signal in; a busy view must still get them. */
	if (ppoll(fds, ARRAY_SIZE(fds), deadline_ns == TERMINAL_NO_DEADLINE ? NULL : &left,
		  &terminal.waiting_mask) > 0)
		ppoll(NULL, 0, &(struct timespec){ 0 }, &terminal.waiting_mask);
	stopped = take_signal(SIGTSTP);
	if (stopped)
		suspend();
	if (must_quit() || fds[0].revents & ~POLLIN)
		return TERMINAL_QUIT;
	/* After a SIGSTOP, the shell has put its own modes back. */
	if (take_signal(SIGCONT) && !stopped) {
		reset_prog_mode();
		stopped = true;
	}
	if (take_signal(SIGWINCH) || stopped) {
		follow_size();
		events |= TERMINAL_STALE;
	}
	return events | (fds[0].revents ? TERMINAL_KEYS : 0) |
	       (fds[1].revents ? TERMINAL_WOKEN : 0);
}

/* For an orphan in the background, input polls as readable and every read fails. */
static int read_key(void)
{
	int key;

	errno = 0;
	key = getch();
	if (key == ERR && errno == EIO)
		terminal.lost = true;
	return key;
}

/* After an escape: takes the rest of a control sequence, if one follows. */
static bool skip_sequence(void)
{
	int key = read_key();

	if (key != '[' && key != 'O') {
		if (key != ERR)
			ungetch(key);
		return false;
	}
	do
		key = read_key();
	while (key >= ' ' && key < '@');
	return true;
}

int terminal_key(void)
{
	int key;

	/* A key that terminfo lacks, such as Ctrl-Right, must not be taken for Esc and quit. */
	do
		key = read_key();
	while (key == TERMINAL_ESCAPE && skip_sequence());
	return key == ERR ? TERMINAL_NO_KEY : key;
}

void terminal_forget(void)
{
	terminal.canvas.width = 0;
}

const struct canvas *terminal_begin(void)
{
	struct canvas *canvas = &terminal.canvas;
	size_t count = (size_t)COLS * LINES;

	if (canvas->width != COLS || canvas->height != LINES) {
		free(canvas->cells);
		free(terminal.shown);
		canvas->cells = calloc(count, sizeof(struct cell));
		terminal.shown = calloc(count, sizeof(struct cell));
		if (!canvas->cells || !terminal.shown)
			return NULL;
		canvas->width = COLS;
		canvas->height = LINES;
		clear();
	}
	return canvas;
}

static void show_cell(int y, int x, const struct cell *cell)
{
	const wchar_t text[] = { cell->code ? cell->code : ' ', cell->mark, 0 };
	attr_t attributes = (cell->style & STYLE_BOLD ? A_BOLD : 0) |
			    (cell->style & STYLE_DIM ? A_DIM : 0) |
			    (cell->style & STYLE_REVERSE ? A_REVERSE : 0);
	cchar_t character;

	setcchar(&character, text, attributes, terminal.coloured ? cell->style & STYLE_COLOURS : 0,
		 NULL);
	mvadd_wch(y, x, &character);
}

/* ncurses spends hundreds of instructions on a cell, so it gets only those that have changed. */
static void show_line(int y, const struct cell *wanted, struct cell *shown, int width)
{
	for (int x = 0; x < width; x++) {
		if (!memcmp(&wanted[x], &shown[x], sizeof(*shown)))
			continue;
		shown[x] = wanted[x];
		if (!wanted[x].covered)
			show_cell(y, x, &wanted[x]);
	}
}

void terminal_show(void)
{
	const struct canvas *canvas = &terminal.canvas;
	size_t bytes = canvas->width * sizeof(struct cell);

	for (int y = 0; y < canvas->height; y++) {
		struct cell *wanted = &canvas->cells[y * canvas->width];
		struct cell *shown = &terminal.shown[y * canvas->width];

		if (memcmp(wanted, shown, bytes))
			show_line(y, wanted, shown, canvas->width);
		memset(wanted, 0, bytes);
	}
	refresh();
}
