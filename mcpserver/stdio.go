package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"golang.org/x/sync/semaphore"
)

// ServeStdio serves one client, a message a line, until in ends, ctx is done or
// the server is closed; each of those gives nil. When in ends, the requests
// already read are still answered. A read or write that is blocked when
// ServeStdio returns stays so until the caller closes in or out.
//
// The server sends no requests of its own on this transport, so tools added
// through [Server.MCPServer] cannot use sampling or elicitation.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	// mcp-go's stdio server takes lines of any length, drops the answers that are
	// due when the input ends, and can exist only once in a process.
	ctx, cancel := endWith(ctx, s.life)
	defer cancel()
	session := server.NewInProcessSession(server.GenerateInProcessSessionID(), nil)
	if err := s.host.RegisterSession(ctx, session); err != nil {
		return err
	}
	defer s.host.UnregisterSession(ctx, session.SessionID())

	dir, _ := os.Getwd() // a client starts its servers in its own directory
	ctx = context.WithValue(ctx, localClientKey{}, &localClient{dir: dir})
	c := &connection{
		server: s, out: json.NewEncoder(out),
		requests: semaphore.NewWeighted(maxInFlight), listens: semaphore.NewWeighted(maxListens),
		largeReads: newLargeReads(), ended: make(chan error, 1),
	}
	go func() { c.end(c.read(s.host.WithContext(ctx, session), in)) }()
	go c.notify(ctx, session.ClientNotifications())
	select {
	case err := <-c.ended:
		return err
	case <-ctx.Done():
		return nil
	}
}

// connection is one client on stdio.
type connection struct {
	server            *Server
	requests, listens *semaphore.Weighted
	largeReads        largeReads
	ended             chan error
	inFlight          inFlight
	// initialized is set once the client has sent initialize, which only those of
	// protocols from before 2026-07-28 do.
	initialized atomic.Bool

	writing sync.Mutex
	out     *json.Encoder
}

func (c *connection) end(err error) {
	select {
	case c.ended <- err:
	default:
	}
}

func (c *connection) read(ctx context.Context, in io.Reader) error {
	var answering sync.WaitGroup
	defer answering.Wait()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	lines := bufio.NewReaderSize(in, 64<<10)
	for ctx.Err() == nil {
		line, err := readLine(lines)
		if errors.Is(err, errLongMessage) {
			c.write(ctx, mcp.NewJSONRPCError(mcp.RequestId{}, mcp.INVALID_REQUEST, err.Error(), nil))
			continue
		}
		request := peek(line)
		switch {
		case len(line) == 0:
		case request.ID == nil || request.Method == string(mcp.MethodInitialize):
			// What follows must see the effect of these.
			c.inFlight.notice("", request)
			c.write(ctx, c.server.dispatch(ctx, request, line))
			if request.ID != nil {
				c.initialized.Store(true)
			}
		case request.Method != string(mcp.MethodSubscriptionsListen):
			if c.requests.Acquire(ctx, int64(weight(line))) == nil {
				answering.Go(c.task(ctx, ctx, c.server.dispatch, c.requests, request, line))
			}
		case c.listens.TryAcquire(int64(weight(line))): // a wait would keep their cancellations from being read
			answering.Go(c.task(ctx, listening, c.listener(ctx), c.listens, request, line))
		default:
			refusal := fmt.Sprintf("%d subscriptions are open; cancel one first", maxListens)
			c.write(ctx, mcp.NewJSONRPCError(request.requestID(), mcp.INVALID_REQUEST, refusal, nil))
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("reading from the MCP client: %w", err)
		}
	}
	return nil
}

type dispatchFunc func(context.Context, envelope, []byte) mcp.JSONRPCMessage

// task returns the work of answering a request within scope, after which its weight goes back to room.
// The request can be cancelled from now on.
func (c *connection) task(
	connected, scope context.Context, answer dispatchFunc, room *semaphore.Weighted, request envelope, line []byte,
) func() {
	scope, end := c.inFlight.begin(scope, "", request)
	scope, endTurn := c.largeReads.begin(scope)
	return func() {
		defer room.Release(int64(weight(line)))
		defer endTurn()
		response := answer(scope, request, line)
		end()
		if !wasCancelled(scope) {
			c.write(connected, response)
		}
	}
}

// listener returns a dispatch for subscriptions/listen, which writes for as long
// as connected lasts. Each listen has a session of its own, since mcp-go keeps
// only the last subscription of a session.
func (c *connection) listener(connected context.Context) dispatchFunc {
	return func(ctx context.Context, request envelope, line []byte) mcp.JSONRPCMessage {
		host, session := c.server.host, server.NewInProcessSession(server.GenerateInProcessSessionID(), nil)
		session.Initialize()
		if err := host.RegisterSession(ctx, session); err != nil {
			return mcp.NewJSONRPCError(request.requestID(), mcp.INTERNAL_ERROR, err.Error(), nil)
		}
		defer host.UnregisterSession(ctx, session.SessionID())
		forward := func(n mcp.JSONRPCNotification) {
			if _, subscribed := n.Params.Meta[mcp.MetaKeySubscriptionID]; subscribed && !wasCancelled(ctx) {
				c.write(connected, n)
			}
		}
		answered, notifications := make(chan mcp.JSONRPCMessage, 1), session.ClientNotifications()
		go func() { answered <- c.server.dispatch(host.WithContext(ctx, session), request, line) }()
		for {
			select {
			case n := <-notifications:
				forward(n)
			case response := <-answered:
				for range len(notifications) {
					forward(<-notifications)
				}
				return response
			}
		}
	}
}

var errLongMessage = errors.New("the message is larger than 4 MiB")

// readLine reads to the end of a line that is too long, without keeping it.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		piece, err := lines.ReadSlice('\n')
		if len(line) <= maxMessageSize {
			line = append(line, piece...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case len(line) > maxMessageSize:
			return nil, errLongMessage
		default:
			return bytes.TrimSpace(line), err
		}
	}
}

func (c *connection) notify(ctx context.Context, notifications <-chan mcp.JSONRPCNotification) {
	for {
		select {
		case n := <-notifications:
			// Since 2026-07-28 a client is told of changes only if it listens for them.
			if c.initialized.Load() || !strings.HasSuffix(n.Method, "/list_changed") {
				c.write(ctx, n)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *connection) write(ctx context.Context, message mcp.JSONRPCMessage) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if message == nil || ctx.Err() != nil {
		return
	}
	if err := c.out.Encode(message); err != nil {
		c.end(fmt.Errorf("writing to the MCP client: %w", err))
	}
}
