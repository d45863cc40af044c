import { expect, test } from "vitest";
import { getRoutePath, matchesGlob, scrubURL } from "./url";

test.each([
  ["https://a.example/s?q=shoes&size=9", "https://a.example/s?q=&size=9"],
  ["https://a.example/?utm_source=mail&utm_email=ann&gclid=1", "https://a.example/?utm_source=mail&utm_email=&gclid="],
  ["https://a.example/?ann@a.example&q=1&secret", "https://a.example/?q="],
  ["https://a.example/?q=a=b&q=%zz", "https://a.example/?q=&q="],
  ["https://a.example/#reviews", "https://a.example/#reviews"],
  ["https://a.example/#/item/1?q=shoes&size=9", "https://a.example/#/item/1?q=&size=9"],
  ["https://a.example/#access_token=abc&next=/x?y=z", "https://a.example/#access_token=&next="],
  ["https://ann:secret@a.example/", "https://a.example/"],
  ["mailto:ann@a.example?subject=hello", "mailto:"],
  ["", ""],
])("%s is sent as %s", (url, expected) => {
  expect(scrubURL(url, ["size"])).toBe(expected);
});

test.each([
  ["https://a.example/app?q=1#reviews", "/app"],
  ["https://a.example/app#/item/1?q=1", "/app#/item/1"],
  ["https://a.example/#!/item/1", "/#!/item/1"],
])("the path of %s is %s", (url, expected) => {
  expect(getRoutePath(new URL(url))).toBe(expected);
});

test.each([
  ["/item/*", "/item/1/reviews", true],
  ["/item/*", "/item/", true],
  ["/item/*", "/old/item/1", false],
  ["/a.b(c)+", "/a.b(c)+", true],
  ["/a.b", "/axb", false],
  ["/küche/*", "/k%C3%BCche/1", true],
  ["/küche/*", "/k%c3%bcche/1", true],
  ["/k%c3%bcche/*", "/k%C3%BCche/1", true],
  ["/on sale/100%", "/on%20sale/100%", true],
  ["/#/%7B😀%7D", "/#/{%F0%9F%98%80}", true],
  ["/küche/*", "/k%C3%BCche%2F1", false],
  ["/%2A", "/a", false],
])("the glob %s on %s gives %s", (glob, path, expected) => {
  expect(matchesGlob(glob, path)).toBe(expected);
});
