// Putting a saved login into the right fields, and finding the button that sends it.
const USER_WORDS = /user|login|e-?mail|account|member|customer|identif|benutzer|usuario|utilisateur|\b(id|phone|mobile)\b/i;
const OTHER_WORDS = /captcha|one-time|otp|code\b|search|branch|company|tenant|domain|organi[sz]|workspace|realm|server|site\b|newsletter|subscri/i;
const SEND_WORDS = /sign.?(in|on)|log.?(in|on)|submit|continue|next|enter|\b(go|ok)\b|anmelden|connexion|entrar|iniciar|acced|войти|登录|ログイン/i;
const NOT_SEND_WORDS = /show|hide|reveal|forgot|reset|cancel|clear|sign.?up|regist|create|help|\bwith\b|sso|back|delete|remove/i;

function everywhere(selector, root = document) {
  return [...select(root, "*")].flatMap((element) =>
    [...(dom.matches(element, selector) ? [element] : []), ...(shadowOf(element) ? everywhere(selector, shadowOf(element)) : [])]);
}
const usable = (selector) => everywhere(selector).filter((element) => isSeen(element) && !isDisabled(element));
const stepsUp = (field, other) => {
  let steps = 0;
  for (let node = field; node && !holds(node, other); node = above(node)) steps++;
  return steps;
};

function userField(password, username) {
  const looks = new Looks(), all = usable("input"), at = all.indexOf(password);
  const fields = all.filter((field) => field.form === password.form && /^(text|email|tel|number)$/.test(field.type)
    && dom.getBoundingClientRect(field).right > 0 && dom.checkVisibility(field, { opacityProperty: true }));
  const worth = (field) => {
    const words = [field.name, field.id, field.autocomplete, looks.name(field, "textbox"), placeholderOf(field)].join(" ").replace(/[_[\]]/g, " ");
    const signs = [
      [/\busername\b/.test(field.autocomplete), 16],
      [field.value === username, 16],
      [USER_WORDS.test(words), 4],
      [/user|login/i.test(words), 2],
      [field.type === "email", username.includes("@") ? 3 : -0.5],
      [field.readOnly && field.value, -8],
      [OTHER_WORDS.test(words.replace(/\S*@\S*/g, "")), -7],
      [!field.value, 1],
      [true, all.indexOf(field) < at ? 1 : -2],
    ];
    return signs.reduce((sum, [holds, points]) => (holds ? sum + points : sum), 0);
  };
  const ranked = fields.map((field) => [worth(field), stepsUp(password, field), field]).sort((a, b) => b[0] - a[0] || a[1] - b[1]);
  // The only empty field before the password is the user's, whatever it is called.
  const empty = fields.filter((field) => !field.value && all.indexOf(field) < at && (field.form || stepsUp(password, field) < 4));
  const only = empty.length === 1 && !/captcha|search|newsletter|subscri/i.test(empty[0].name + looks.name(empty[0], "textbox")) ? empty[0] : undefined;
  return ranked.find(([score]) => score > 0)?.[2] ?? only;
}

// `self.origin` is the document's own. Its address may tell another: in a `srcdoc` frame, or in a sandbox.
const passwordFields = (origin) => (self.origin === origin ? everywhere("input[type=password]").filter(isSeen) : []);
ops.countPasswordFields = ({ origin }) => ({ count: passwordFields(origin).length });
ops.passwordField = ({ origin }, within) => {
  const fields = passwordFields(origin).filter((field) => !within || holds(within, field));
  return fields.length === 1 ? fields[0] : null;
};
ops.isSeen = (_, element) => ({ seen: isSeen(element) });

let signing;

// The checks and the filling are one step, so that no navigation or change of focus comes between.
// The password is never typed: a key goes wherever the focus has got to.
ops.fillLogin = ({ origin, username, password }, field) => {
  const leaves = (to) => to && !/^javascript:/.test(to) && URL.parse(to, document.baseURI)?.origin !== origin;
  const unfit = () => self.origin !== origin || field.type !== "password" || leaves(field.form && attribute(field.form, "action"))
    || everywhere("[formaction]").some((button) => button.form === field.form && leaves(attribute(button, "formaction")));
  if (unfit()) return { problem: "no_sign_in_form" };
  const user = username && userField(field, username);
  if (user && Object.assign(user.cloneNode(), { value: username }).value !== username) return { problem: "user_misfit" };
  signing = { field, user, was: user?.value };
  if (user) {
    user.focus();
    put(user, username);
  }
  field.focus();
  if (unfit()) return { problem: "no_sign_in_form" }; // The page's own scripts have run since.
  put(field, password);
  field.focus();
  signing.text = fromDocument("body").innerText;
  // Enter presses a form's first button, which may be Search or Forgot.
  const first = field.form && everywhere("button, input").find((button) => button.form === field.form && /^(submit|image)$/.test(button.type));
  const other = first && first !== ops.signInButton(0, field) && /search|suche|forgot|reset|cancel|sign.?up|regist|creat/i.test(new Looks().name(first, "button"));
  return { enter: focused() === field && !other };
};

ops.signInButton = (_, field) => {
  const looks = new Looks(), named = (button) => looks.name(button, "button");
  const near = usable("button, input[type=submit], input[type=button], input[type=image], [role=button], [onclick], a:is([href='#'], [href^=javascript], :not([href]))")
    .filter((button) => !NOT_SEND_WORDS.test(named(button)) && named(button).length < 40 && (!button.form || button.form === field.form) && !holds(button, field));
  const after = (button) => +!!(field.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING);
  const fitting = near.filter((button) => SEND_WORDS.test(named(button))).sort((a, b) => after(b) - after(a) || stepsUp(field, a) - stepsUp(field, b));
  return fitting[0] ?? null;
};

ops.signInState = () => ({
  submit: !!action.submit,
  rejected: !action.submit && action.invalid.length > 0 && action.invalid.includes(focused()),
  gone: !signing.field.isConnected || !isSeen(signing.field),
  answered: fromDocument("body").innerText !== signing.text,
});
ops.undoLogin = () => {
  if (signing.user) put(signing.user, signing.was);
  return {};
};

// The values go to the driver, and it names those to empty: no frame is sent a password that it lacks.
ops.values = () => ({ values: everywhere("input, textarea").map((field) => field.value).filter(Boolean) });
ops.wipe = ({ values }) => {
  for (const field of everywhere("input, textarea")) {
    if (!values.includes(field.value)) continue;
    field.value = "";
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return {};
};
