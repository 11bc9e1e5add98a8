package web

import "strconv"

const perPage = 50

// pager holds the addresses of the neighbouring pages, where there are any.
type pager struct {
	Page, Pages, Total int
	Previous, Next     string
}

func (v *visit) pageNumber() int { return int(max(v.number("page"), 1)) }

// pager redirects from a page past the end to the last one.
func (v *visit) pager(total, size int) (pager, error) {
	link := func(page int) string {
		query := v.r.URL.Query()
		query.Set("page", strconv.Itoa(page))
		return v.r.URL.EscapedPath() + "?" + query.Encode()
	}
	p := pager{Page: v.pageNumber(), Pages: max((total+size-1)/size, 1), Total: total}
	if p.Page > p.Pages {
		return p, redirect(link(p.Pages))
	}
	if p.Page > 1 {
		p.Previous = link(p.Page - 1)
	}
	if p.Page < p.Pages {
		p.Next = link(p.Page + 1)
	}
	return p, nil
}

// paged is one page of a list.
type paged[T any] struct {
	Items []T
	Pager pager
}

// pageOf returns the page of all that the visit asks for.
func pageOf[T any](v *visit, all []T) (paged[T], error) {
	p, err := v.pager(len(all), perPage)
	if err != nil {
		return paged[T]{}, err
	}
	return paged[T]{all[(p.Page-1)*perPage : min(p.Page*perPage, len(all))], p}, nil
}
