package chart

import "gonum.org/v1/plot/plotter"

// Steps makes a series that holds each value for the same width, from a start.
func Steps[N int64 | float64](start, width float64, values []N) Series {
	s := Series{Stepped: true}
	for i, value := range values {
		if i == 0 || value != values[i-1] {
			s.Points = append(s.Points, plotter.XY{X: start + float64(i)*width, Y: float64(value)})
		}
	}
	s.Points = append(s.Points, plotter.XY{X: start + float64(len(values))*width, Y: s.End()})
	return s
}

// Highest returns the height of the highest point.
func (r Series) Highest() float64 {
	_, highest := plotter.Range(plotter.YValues{XYer: r.Points})
	return highest
}

// AddAt draws an area, and names it level with some height and not with its end.
func (p *Panel) AddAt(s Series, name string, y float64) {
	p.Add(s, name, "")
	p.Labels[len(p.Labels)-1].Y = y
}
