//go:build linux

package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// object is JSON whose schema is some model vendor's.
type object = map[string]any

// A call is what the model asks of a tool. Only Codex has namespaces.
type call struct {
	namespace, tool string
	args            object
}

// A step gives the next call, from the results of the earlier ones.
type step func(results []string) call

// A model makes the calls of its script, one a turn, and keeps what it is sent.
type model struct {
	script []step

	mu sync.Mutex
	// first is all the text in the first request that offers tools.
	first   string
	results []string
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request object
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	switch {
	case strings.HasSuffix(r.URL.Path, "/messages"):
		answerAnthropic(w, m.next(request))
	case strings.HasSuffix(r.URL.Path, "/responses"):
		answerOpenAI(w, m.next(request))
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		answerGemini(w, m.next(request))
	default:
		http.NotFound(w, r)
	}
}

// A turn is the model's answer: a call, or else the end.
type turn struct {
	*call
	id string
}

func (m *model) next(request object) turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	if tools, _ := request["tools"].([]any); len(tools) == 0 {
		return turn{} // the client wants a title or the like
	}
	m.results = resultsIn(request)
	if m.first == "" {
		m.first = textIn(request)
	}
	if done := len(m.results); done < len(m.script) {
		return turn{new(m.script[done](m.results)), fmt.Sprint("call_", done)}
	}
	return turn{}
}

// textIn returns all the strings of a JSON value, one a line.
func textIn(value any) string {
	var text strings.Builder
	walk(value, func(inner any) {
		if line, ok := inner.(string); ok {
			text.WriteString(line + "\n")
		}
	})
	return text.String()
}

// resultsIn returns the text of each tool result, with what the client sent after it in that turn.
func resultsIn(request object) (results []string) {
	for _, key := range []string{"messages", "input", "contents"} {
		messages, _ := request[key].([]any)
		for _, message := range messages {
			if isResult(message) {
				results = append(results, textIn(message))
			} else if len(results) > 0 && message.(object)["role"] == "user" {
				results[len(results)-1] += textIn(message)
			}
		}
	}
	return results
}

func isResult(message any) (found bool) {
	walk(message, func(inner any) {
		if o, ok := inner.(object); ok {
			kind := o["type"]
			found = found || kind == "tool_result" || kind == "function_call_output" || o["functionResponse"] != nil
		}
	})
	return found
}

func walk(value any, visit func(any)) {
	visit(value)
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, visit)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(value[key], visit)
		}
	}
}

func jsonOf(value any) string {
	data, _ := json.Marshal(value) // only plain values
	return string(data)
}

func send(w io.Writer, events ...object) {
	for _, event := range events {
		if kind, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", jsonOf(event))
	}
}

func answerAnthropic(w io.Writer, t turn) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if t.call != nil {
		block = object{"type": "tool_use", "id": t.id, "name": t.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": jsonOf(t.args)}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{
		"id": "msg_" + t.id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{},
		"usage": usage,
	}
	send(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"})
}

func answerOpenAI(w io.Writer, t turn) {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if t.call != nil {
		item = object{"type": "function_call", "call_id": t.id, "name": t.tool, "arguments": jsonOf(t.args)}
		if t.namespace != "" {
			item["namespace"] = t.namespace
		}
	}
	response := object{"id": "resp_" + t.id}
	send(w,
		object{"type": "response.created", "response": response},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": response})
}

func answerGemini(w io.Writer, t turn) {
	part := object{"text": "Done."}
	if t.call != nil {
		part = object{"functionCall": object{"name": t.tool, "args": t.args}}
	}
	content := object{"role": "model", "parts": []object{part}}
	send(w, object{"candidates": []object{{"content": content, "finishReason": "STOP"}}})
}
