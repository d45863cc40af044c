// The sample shop's single-page application, which shows how a site calls the SDK.

/** The product name, background hue and SVG icon path of each category. */
const categoryStyles = {
  phones: {
    productName: "Phone",
    hue: 205,
    iconPath: "M8 2h8a2 2 0 0 1 2 2v16a2 2 0 0 1-2 2H8a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2zM11 19h2",
  },
  laptops: { productName: "Laptop", hue: 255, iconPath: "M4 5h16v11H4zM1 19h22l-3-3H4z" },
  audio: { productName: "Headphones", hue: 335, iconPath: "M4 14v-2a8 8 0 0 1 16 0v2M4 14h4v7H4zM16 14h4v7h-4z" },
  home: { productName: "Lamp", hue: 35, iconPath: "M9 3h6l4 9H5zM12 12v9M8 21h8" },
  books: { productName: "Book", hue: 120, iconPath: "M12 6Q7 3 2 5v14q5-2 10 1 5-3 10-1V5q-5-2-10 1zv14" },
};

const products = await (await fetch("/api/products")).json();
const main = document.querySelector("main");
const cart = [];

// This is undefined if the SDK's script is blocked, and the shop must still work.
const footfall = window.footfall;
// The bucket is the visitor's variant in the lottery's A/B experiment.
localStorage.bucket ??= Math.random() < 0.5 ? "A" : "B";
footfall?.set({ bucket: localStorage.bucket });
// The sample device rule left-item-page calls this handler.
footfall?.on("show-coupon", () => showToast("Not sure yet? Take 10% off with the code FOOTFALL10"));

const cloneTemplate = (id) => document.getElementById(id).content.cloneNode(true);
const getEventProperties = ({ sku, category, price }) => ({ sku, category, price: Number(price) });

/** Fills the picture, name and price elements in `node` for `product`, and returns `node`. */
function fillProduct(node, product) {
  const { productName, hue, iconPath } = categoryStyles[product.category];
  const number = Number(product.sku.slice(-3));
  node.querySelector(".picture").innerHTML = `<svg viewBox="0 0 24 24"><path d="${iconPath}"/></svg>`;
  node.querySelector(".picture").style.setProperty("--tint", `hsl(${hue + 9 * number} 55% 91%)`);
  node.querySelector(".name").textContent = `${productName} No. ${number}`;
  node.querySelector(".price").textContent = `£${product.price}`;
  return node;
}

function createCard(product) {
  const node = fillProduct(cloneTemplate("card"), product);
  node.querySelector("a").href = `/item/${product.sku}`;
  return node;
}

function showToast(text) {
  const toast = document.querySelector("output");
  toast.textContent = text;
  setTimeout(() => {
    if (toast.textContent === text) toast.replaceChildren();
  }, 2500);
}

const getCurrentProduct = () => products.find((product) => location.pathname === `/item/${product.sku}`);

/** Renders the view for the current URL. */
function render() {
  const product = getCurrentProduct();
  main.dataset.view = product ? "item" : location.pathname === "/promo/lottery" ? "lottery" : "home";
  main.replaceChildren(cloneTemplate(main.dataset.view));
  if (product) {
    fillProduct(main, product).querySelector(".category").textContent = product.category;
    footfall?.track("Product Viewed", getEventProperties(product));
  } else {
    const offers = main.dataset.view === "home" ? products : products.filter((_, i) => i % 5 === 0);
    main.querySelector(".product-grid").append(...offers.map(createCard));
  }
}

// The click handlers, by button id.
const actions = {
  add() {
    const product = getCurrentProduct();
    cart.push(product);
    footfall?.track("Product Added", getEventProperties(product));
    showToast(`${cart.length} in your cart`);
  },
  checkout() {
    const order = crypto.randomUUID();
    showToast(cart.length ? "Thank you for your order" : "Your cart is empty");
    for (const product of cart.splice(0))
      footfall?.track("Order Line", { ...getEventProperties(product), quantity: 1, order });
  },
  account(button) {
    const signingIn = button.textContent === "Sign in";
    if (signingIn) footfall?.identify("generated-0001");
    else footfall?.reset();
    button.textContent = signingIn ? "Sign out of generated-0001" : "Sign in";
  },
  async draw() {
    const { status } = await (await fetch("/api/lottery/draw", { method: "POST" })).json();
    showToast(status === 5 ? "You have won a gold coin" : "No luck this time");
  },
};

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.href) {
    event.preventDefault();
    history.pushState(null, "", target.href);
    render();
    scrollTo(0, 0);
  } else {
    actions[target?.id]?.(target);
  }
});
addEventListener("popstate", render);
render();
